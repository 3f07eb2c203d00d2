#include "audio/stretch_reader.h"

#include <algorithm>

#include "demux/matroska_walk.h"
#include "demux/ogg_walk.h"

namespace avdec {

std::optional<ByteView> StretchReader::read(int64_t packet_index) {
  if (packet_index < first_packet_ || packet_index >= first_packet_ + std::ssize(ends_)) {
    const auto next =
        std::ranges::upper_bound(index_.stretches, packet_index, {}, &PacketStretch::first_packet);
    const int64_t end = next == index_.stretches.end() ? index_.packet_count() : next->first_packet;
    first_packet_ = next[-1].first_packet;
    if (!load(next[-1], end - first_packet_)) {
      ends_.clear();
      return std::nullopt;
    }
  }
  const size_t place = packet_index - first_packet_, start = place > 0 ? ends_[place - 1] : 0;
  return ByteView(content_).subspan(start, ends_[place] - start);
}

bool StretchReader::load(const PacketStretch& stretch, int64_t packet_count) {
  content_.clear();
  ends_.clear();
  if (stretch.position >= window_.input().size()) return false;
  const std::unique_ptr<PacketWalk> walk =
      (is_ogg_ ? resume_ogg_walk : resume_matroska_walk)(window_, stretch.position);
  PacketBatch batch;
  StretchChecksum checksum;
  while (std::ssize(ends_) < packet_count) {
    if (!walk->next(batch)) return false;
    for (const WalkedPacket& packet : batch.packets) {
      if (std::ssize(ends_) == packet_count) break;
      checksum.add(packet.data);
      content_.insert(content_.end(), packet.data.begin(), packet.data.end());
      ends_.push_back(content_.size());
    }
  }
  return checksum.value() == stretch.checksum;
}

}  // namespace avdec
