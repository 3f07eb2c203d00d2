#include "index/video_index.h"

#include <algorithm>

namespace avdec {

void VideoIndex::link_packets() {
  frame_of_packet.assign(packets.size(), -1);
  for (int32_t frame_index = 0; frame_index < std::ssize(frames); ++frame_index) {
    const FrameEntry& frame = frames[frame_index];
    frame_of_packet[frame.packet_index] = frame_index;
    if (tier != IndexTier::kDecode) frame_of_packet[frame.last_packet_index] = frame_index;
  }
}

void VideoIndex::add_start(int32_t packet_index, int32_t frames_before) {
  if (starts.empty()) starts.push_back({0, 0});
  const StartPoint previous = starts.back();
  if (packet_index <= previous.packet_index) return;
  int32_t first_frame_index = std::max(frames_before, previous.first_frame_index);
  for (int32_t earlier = previous.packet_index; earlier < packet_index; ++earlier) {
    first_frame_index = std::max(first_frame_index, frame_of_packet[earlier] + 1);
  }
  if (first_frame_index < std::ssize(frames)) starts.push_back({packet_index, first_frame_index});
}

const HeaderSet* VideoIndex::headers_for(int32_t packet_index) const {
  const auto after =
      std::ranges::upper_bound(header_sets, packet_index, {}, &HeaderSet::packet_index);
  return after == header_sets.begin() ? nullptr : &after[-1];
}

const StartPoint& start_for(std::span<const StartPoint> starts, int32_t frame_index) {
  return std::ranges::upper_bound(starts, frame_index, {}, &StartPoint::first_frame_index)[-1];
}

}  // namespace avdec
