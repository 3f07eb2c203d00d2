#include "video/damage_map.h"

namespace avdec {

DamageMap::DamageMap(const VideoIndex& index) : index_(&index) {
  for (const DamagedPacket& packet : index.damage) add(packet);
}

void DamageMap::add(DamagedPacket packet) {
  packets_.insert(packet.packet_index);
  if (packet.is_reference) references_.insert(packet.packet_index);
}

bool DamageMap::contains_any(int32_t first_packet_index, int32_t last_packet_index) const {
  const auto found = packets_.lower_bound(first_packet_index);
  return found != packets_.end() && *found <= last_packet_index;
}

std::optional<int32_t> DamageMap::cause_for(int32_t frame_index,
                                            std::span<const StartPoint> starts) const {
  if (packets_.empty()) return std::nullopt;
  const FrameEntry& frame = index_->frames[frame_index];
  if (contains(frame.packet_index)) return frame.packet_index;
  if (index_->tier != IndexTier::kDecode && contains(frame.last_packet_index)) {
    return frame.last_packet_index;
  }
  const StartPoint& start = start_for(starts, frame_index);
  for (auto bad = references_.lower_bound(start.packet_index);
       bad != references_.end() && *bad < frame.packet_index; ++bad) {
    // Nothing after a start point depends on the pictures that are shown before it.
    const int32_t bad_frame_index = index_->frame_of_packet[*bad];
    if (bad_frame_index < 0 || bad_frame_index >= start.first_frame_index) return *bad;
  }
  return std::nullopt;
}

}  // namespace avdec
