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

void VideoIndex::add_damage(DamagedPacket packet) {
  const auto place =
      std::ranges::lower_bound(damage, packet.packet_index, {}, &DamagedPacket::packet_index);
  if (place != damage.end() && place->packet_index == packet.packet_index) {
    place->is_reference |= packet.is_reference;
  } else {
    damage.insert(place, packet);
  }
}

void VideoIndex::doubt_neighbours_of(int32_t packet_index, int depth) {
  const int32_t guess = frame_of_packet[packet_index];
  if (guess < 0 || depth == 0) return;
  const int32_t begin = std::max(0, guess - kReorderHorizon);
  const auto end = static_cast<int32_t>(std::min(frames.size(), size_t{kReorderHorizon} + guess));
  int32_t turn = begin, last = guess;  // its place in decode order, and the latest it can be shown
  for (int32_t i = begin; i < end; ++i) {
    if (frames[i].packet_index >= packet_index) continue;
    ++turn;
    last = std::max(last, i);
  }
  for (int32_t i = std::max(0, turn - depth); i <= last; ++i) {
    add_damage({frames[i].packet_index, false});
  }
}

const HeaderSet* VideoIndex::headers_for(int32_t packet_index) const {
  const auto after =
      std::ranges::upper_bound(header_sets, packet_index, {}, &HeaderSet::packet_index);
  return after == header_sets.begin() ? nullptr : &after[-1];
}

const Clip* VideoIndex::clip_of(int32_t packet_index) const {
  const auto after = std::ranges::upper_bound(clips, packet_index, {}, &Clip::packet_index);
  return after == clips.begin() ? nullptr : &after[-1];
}

int measure_reordering(std::span<const FrameEntry> frames) {
  // Side by side and padded, so that the inner loop is a few vector instructions.
  std::vector<int32_t> turns(frames.size() + kReorderHorizon, INT32_MAX);
  std::ranges::transform(frames, turns.begin(), &FrameEntry::packet_index);
  int deepest = 0;
  for (size_t i = 0; i < frames.size(); ++i) {
    int depth = 0;
    for (size_t step = 0; step < kReorderHorizon; ++step) depth += turns[i + step] < turns[i];
    deepest = std::max(deepest, depth);
  }
  return std::min(deepest, kDeepestReordering);
}

const StartPoint& start_for(std::span<const StartPoint> starts, int32_t frame_index) {
  return std::ranges::upper_bound(starts, frame_index, {}, &StartPoint::first_frame_index)[-1];
}

}  // namespace avdec
