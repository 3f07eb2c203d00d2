// The packets known to be bad, and the frames that they spoil.
#pragma once

#include <optional>
#include <set>

#include "index/video_index.h"

namespace avdec {

class DamageMap {
 public:
  explicit DamageMap(const VideoIndex& index);

  void add(DamagedPacket packet);
  bool contains(int32_t packet_index) const { return packets_.contains(packet_index); }
  bool contains_any(int32_t first_packet_index, int32_t last_packet_index) const;

  // The bad packet that the frame is, or may depend on.
  std::optional<int32_t> cause_for(int32_t frame_index, std::span<const StartPoint> starts) const;

 private:
  const VideoIndex* index_;
  std::set<int32_t> packets_;
  std::set<int32_t> references_;
};

}  // namespace avdec
