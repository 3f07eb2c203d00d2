#include "index/table_check.h"

#include <algorithm>

namespace avdec {
namespace {

constexpr size_t kShortestHeadReadBytes = 64;

}  // namespace

bool holds_one_plain_frame(const PacketFacts& facts) {
  return !facts.is_broken && !facts.is_irregular && !facts.follows_loss && !facts.is_second_field &&
         !facts.changes_headers && facts.shown_frames() == 1;
}

bool TableCheck::agrees(int32_t packet_index, const PacketFacts& facts) {
  if (!holds_one_plain_frame(facts)) return false;
  const bool is_listed_as_start =
      std::ranges::binary_search(index_.starts, packet_index, {}, &StartPoint::packet_index);
  if (is_listed_as_start && !facts.is_start) return false;
  const int32_t frame_index = index_.frame_of_packet[packet_index];
  if (frame_index < 0) return true;
  const std::span recent = std::span(recent_).first(std::min(seen_count_, recent_.size()));
  const bool is_in_order = std::ranges::all_of(recent, [&](const Seen& earlier) {
    return (frame_index > earlier.frame_index) == (facts.display_order >= earlier.display_order);
  });
  recent_[seen_count_++ % recent_.size()] = {frame_index, facts.display_order};
  return is_in_order;
}

PacketHeads::PacketHeads(Input& input, const VideoIndex& index)
    : index_(index),
      window_(input, kShortestHeadReadBytes),
      skimmer_(window_, PacketSkimmer::Coverage::kSomePackets) {}

ByteView PacketHeads::skim(int32_t packet_index, const Classifier& classifier) {
  const PacketRecord& record = record_within_file(packet_index);
  return skimmer_.skim(record.position, record.size, classifier, 0);
}

Glance PacketHeads::glance(int32_t packet_index, const Classifier& classifier) {
  const PacketRecord& record = record_within_file(packet_index);
  const size_t size = record.size;
  return classifier.glance(window_.view(record.position, std::min(size, kGlanceBytes)), size);
}

void PacketHeads::read_through(int32_t packet_index) {
  const PacketRecord& record = record_within_file(packet_index);
  if (std::cmp_less_equal(record.size, ReadWindow::kShortestReadBytes)) {
    window_.view(record.position, record.size + kGlanceBytes);
  }
}

// A stored index may be anyone's.
const PacketRecord& PacketHeads::record_within_file(int32_t packet_index) const {
  const PacketRecord& record = index_.packets[packet_index];
  if (record.position < 0 || record.position > window_.input().size() - record.size) {
    throw IndexContradicted(concatenate("packet ", packet_index, " lies outside the file"));
  }
  return record;
}

bool keeps_frames_near(const VideoIndex& index) {
  if (index.reorder_depth == 0) return true;
  int32_t latest_packet_index = 0;
  for (const FrameEntry& frame : index.frames) {
    if (latest_packet_index - frame.packet_index >= kReorderHorizon) return false;
    latest_packet_index = std::max(latest_packet_index, frame.packet_index);
  }
  // What is decoded before a keyframe is shown before it.
  return std::ranges::all_of(index.starts, [&](const StartPoint& start) {
    const int32_t own = index.frame_of_packet[start.packet_index];
    return own < 0 || own == start.first_frame_index;
  });
}

int32_t last_packet_listed_before(const VideoIndex& index, int32_t frame_index) {
  int32_t last = 0;
  for (int32_t i = std::max(0, frame_index - kReorderHorizon); i < frame_index; ++i) {
    last = std::max(last, index.frames[i].packet_index);
  }
  return last;
}

// At most `depth` pictures are decoded before another and shown after it.
int32_t last_packet_that_may_precede(const VideoIndex& index, int32_t frame_index, int depth) {
  const int32_t own = index.frames[frame_index].packet_index;
  const auto last =
      std::min<int64_t>(int64_t{own} + kReorderHorizon, std::ssize(index.packets) - 1);
  int later_count = 0;
  for (int32_t i = std::max(0, own - kDeepestReordering); i < last; ++i) {
    later_count += index.frame_of_packet[i] >= frame_index;
    if (i >= own && later_count > depth) return i;
  }
  return static_cast<int32_t>(last);
}

}  // namespace avdec
