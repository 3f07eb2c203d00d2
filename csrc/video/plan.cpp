#include "video/plan.h"

#include <algorithm>

namespace avdec {

std::vector<Run> plan_runs(const VideoIndex& index, std::span<const StartPoint> starts,
                           std::span<const int32_t> frame_indices) {
  std::vector<Run> runs;
  for (const int32_t& frame_index : frame_indices) {
    const StartPoint& start = start_for(starts, frame_index);
    if (runs.empty() || runs.back().start.packet_index != start.packet_index) {
      runs.push_back({start, start.packet_index, {&frame_index, size_t{0}}});
    }
    Run& run = runs.back();
    run.frame_indices = {run.frame_indices.data(), run.frame_indices.size() + 1};
    run.last_packet_index =
        std::max(run.last_packet_index, index.frames[frame_index].last_packet_index);
  }
  return runs;
}

std::vector<Run> join_runs(std::span<const Run> runs) {
  std::vector<Run> joined;
  for (const Run& run : runs) {
    if (joined.empty() || run.start.packet_index > joined.back().last_packet_index + 1) {
      joined.push_back(run);
      continue;
    }
    Run& last = joined.back();
    last.last_packet_index = std::max(last.last_packet_index, run.last_packet_index);
    last.frame_indices = {last.frame_indices.data(),
                          last.frame_indices.size() + run.frame_indices.size()};
  }
  return joined;
}

std::vector<ByteRange> byte_ranges_for(const VideoIndex& index, int32_t first_packet_index,
                                       int32_t last_packet_index) {
  const int64_t confirming_count = 2 * int64_t{index.reorder_depth} + 2;
  const int64_t end =
      std::min<int64_t>(confirming_count + last_packet_index + 1, std::ssize(index.packets));
  if (first_packet_index >= end) return {};
  return byte_ranges_of(
      std::span(index.packets).subspan(first_packet_index, end - first_packet_index));
}

}  // namespace avdec
