#include "index/packet_reader.h"

namespace avdec {
namespace {

// Their decoders need nothing of a packet but its bytes.
constexpr AVCodecID kPlainCodecs[] = {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_AV1,
                                      AV_CODEC_ID_VP8, AV_CODEC_ID_VP9};
constexpr int kUsualBlockHeaderBytes = 4;

// To seek, a demuxer first has to read the file's own index, or all of its fragments.
std::optional<int> likely_header_bytes(Container& container, int stream_index,
                                       const VideoIndex& index) {
  if (index.tier == IndexTier::kTable) return 0;
  // Only a demuxer would notice packets that have come since, where a download had a hole.
  if (index.tier == IndexTier::kDecode || !index.damage.empty()) return std::nullopt;
  const AVCodecID codec = container.streams().at(stream_index).codec->codec_id;
  if (!std::ranges::count(kPlainCodecs, codec)) return std::nullopt;
  if (container.format() == "matroska") return kUsualBlockHeaderBytes;
  return container.format() == "mov" ? std::optional(0) : std::nullopt;
}

}  // namespace

PacketReader::PacketReader(Container& container, int stream_index, const VideoIndex& index)
    : input_(container.input()),
      index_(index),
      header_bytes_(likely_header_bytes(container, stream_index, index)),
      cursor_(container, stream_index, index.packets) {}

Owned<AVPacket> PacketReader::read(int32_t packet_index) {
  const PacketRecord& record = index_.packets[packet_index];
  const bool has_checksums = index_.tier != IndexTier::kTable;
  if (header_bytes_) {
    Owned<AVPacket> packet = read_in_place(record);
    if (packet && (!has_checksums || record_of(*packet).checksum == record.checksum)) return packet;
    if (has_checksums) header_bytes_.reset();
  }
  Owned<AVPacket> packet = make_packet();
  if (!has_checksums || !cursor_.read(packet_index, *packet)) {
    throw IndexContradicted(concatenate("packet ", packet_index, " cannot be read again"));
  }
  // A demuxer announces new extradata only when it reads past it; the header sets always apply.
  if (index_.tier == IndexTier::kScan) ff::av_packet_free_side_data(packet.get());
  return packet;
}

Owned<AVPacket> PacketReader::read_in_place(const PacketRecord& record) {
  if (record.position < 0 || record.position > input_.size() - record.size - *header_bytes_) {
    return nullptr;
  }
  Owned<AVPacket> packet = make_packet();
  check_allocation(ff::av_new_packet(packet.get(), record.size));
  input_.read_at(record.position + *header_bytes_,
                 {packet->data, static_cast<size_t>(record.size)});
  return packet;
}

}  // namespace avdec
