#include "video/plan.h"

#include <algorithm>

namespace avdec {
namespace {

// What each codec thread after the first adds, as a share of one core.
constexpr double kCodecThreadGain = 0.7;

// The packets of the busiest worker, if each takes the longest run that is left.
int64_t longest_share(std::span<const int64_t> falling_lengths, int workers) {
  std::vector<int64_t> shares(workers);
  for (const int64_t length : falling_lengths) *std::ranges::min_element(shares) += length;
  return std::ranges::max(shares);
}

}  // namespace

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

ThreadShares share_threads(std::span<const Run> runs, int threads, bool has_codec_threads) {
  ThreadShares best{1, 1};
  if (threads == 1) return best;
  std::vector<int64_t> lengths;
  for (const Run& run : runs) lengths.push_back(run.packet_count());
  std::ranges::sort(lengths, std::greater());
  double least_time = HUGE_VAL;
  for (int workers = std::min<int64_t>(threads, std::ssize(runs)); workers > 0; workers /= 2) {
    const int codec_threads = has_codec_threads ? threads / workers : 1;
    // Codec threads work on successive packets, so a short run cannot occupy them all.
    const int64_t busy_threads = std::min<int64_t>(codec_threads, lengths.front());
    const double time =
        longest_share(lengths, workers) / (1 + kCodecThreadGain * (busy_threads - 1));
    if (time < least_time) {
      least_time = time;
      best = {workers, codec_threads};
    }
  }
  return best;
}

}  // namespace avdec
