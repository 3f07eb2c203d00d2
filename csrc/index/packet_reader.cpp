#include "index/packet_reader.h"

namespace avdec {

PacketReader::PacketReader(Container& container, int stream_index, const VideoIndex& index)
    : input_(container.input()), index_(index) {
  if (index.tier != IndexTier::kTable) cursor_.emplace(container, stream_index, index.packets);
}

Owned<AVPacket> PacketReader::read(int32_t packet_index) {
  const PacketRecord& record = index_.packets[packet_index];
  Owned<AVPacket> packet = make_packet();
  if (cursor_ ? !cursor_->read(packet_index, *packet)
              : record.position < 0 || record.position > input_.size() - record.size) {
    throw IndexContradicted(concatenate("packet ", packet_index, " cannot be read again"));
  }
  if (!cursor_) {
    check_allocation(ff::av_new_packet(packet.get(), record.size));
    input_.read_at(record.position, {packet->data, static_cast<size_t>(record.size)});
  }
  // A demuxer announces new extradata only when it reads past it; the header sets always apply.
  if (index_.tier == IndexTier::kScan) ff::av_packet_free_side_data(packet.get());
  return packet;
}

}  // namespace avdec
