// From wanted frames to runs of packets. Pure functions of the index.
#pragma once

#include <span>
#include <vector>

#include "index/video_index.h"

namespace avdec {

// Consecutive packets that are decoded without a jump.
struct Run {
  StartPoint start;
  int32_t last_packet_index;
  std::span<const int32_t> frame_indices;  // rising

  int64_t packet_count() const { return last_packet_index - start.packet_index + 1; }
};

// One run for each start point that is needed. `frame_indices` rises, and outlives the runs.
std::vector<Run> plan_runs(const VideoIndex& index, std::span<const StartPoint> starts,
                           std::span<const int32_t> frame_indices);

// Joins runs that touch or overlap, as those of open GOPs do, so no packet is decoded twice.
std::vector<Run> join_runs(std::span<const Run> runs);

// Where these packets lie, with the few after them that confirm a run's last frames.
std::vector<ByteRange> byte_ranges_for(const VideoIndex& index, int32_t first_packet_index,
                                       int32_t last_packet_index);

}  // namespace avdec
