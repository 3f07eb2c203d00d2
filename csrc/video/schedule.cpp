#include "video/schedule.h"

#include <algorithm>
#include <cmath>

namespace avdec {
namespace {

// Rough figures from H.264, HEVC and AV1. Only the balance between workers depends on them.
constexpr double kCodecThreadGain = 0.45;  // of a core, from each codec thread after the first
constexpr double kPixelsPerByte = 100;     // that take as long to decode
constexpr double kUnwantedShare = 0.55;    // what a frame that may be skipped costs on average
constexpr double kExtraStageCost = 0.04;   // of the whole, for another decoder
// On smaller pictures, handing each over takes ever more of the gain.
constexpr double kFullGainPixels = 1280 * 720;

// A stretch this short is not split between workers, so that the next call can continue it.
constexpr int64_t kLongestUnsplitPackets = 128;
// Beyond this many runs, setting one apart changes little.
constexpr size_t kMostUnevenRuns = 32;

struct TimedStage {
  Stage stage;
  double time = HUGE_VAL;
};

double cost_of(const VideoIndex& index, const Run& run) {
  double bytes = 0;
  for (int32_t i = run.start.packet_index; i <= run.last_packet_index; ++i) {
    bytes += index.packets[i].size;
  }
  const double frames =
      kUnwantedShare * run.packet_count() + (1 - kUnwantedShare) * run.frame_indices.size();
  return frames * index.geometry.width * index.geometry.height + kPixelsPerByte * bytes;
}

std::vector<CostedRun> with_costs(const VideoIndex& index, std::span<const Run> runs) {
  std::vector<CostedRun> costed;
  for (const Run& run : runs) costed.push_back({run, cost_of(index, run)});
  return costed;
}

// What the busiest worker does, if each takes the dearest run that is left.
double largest_share(std::span<const CostedRun> dearest_first, int workers) {
  return std::ranges::max(share_out(dearest_first, std::vector<double>(workers)));
}

TimedStage quickest_stage(std::span<const CostedRun> dearest_first, int threads, double gain) {
  TimedStage best;
  for (int workers = std::min<int64_t>(threads, std::ssize(dearest_first)); workers > 0;
       workers /= 2) {
    const int codec_threads = gain > 0 ? threads / workers : 1;
    // Codec threads work on successive packets, so a short run cannot occupy them all.
    const auto busy = std::min<int64_t>(codec_threads, dearest_first[0].run.packet_count());
    const double time = largest_share(dearest_first, workers) / (1 + gain * (busy - 1));
    if (time < best.time) best = {{{}, workers, codec_threads}, time};
  }
  best.stage.runs.assign(dearest_first.begin(), dearest_first.end());
  if (best.stage.workers == 1) {
    std::ranges::sort(best.stage.runs, {},
                      [](const CostedRun& item) { return item.run.start.packet_index; });
  }
  return best;
}

bool is_short_stretch(const VideoIndex& index, std::span<const Run> joined) {
  const int32_t first_wanted = index.frames[joined[0].frame_indices[0]].packet_index;
  return joined.size() == 1 && joined[0].last_packet_index - first_wanted <= kLongestUnsplitPackets;
}

}  // namespace

std::vector<double> share_out(std::span<const CostedRun> runs, std::vector<double> loads) {
  for (const CostedRun& item : runs) *std::ranges::min_element(loads) += item.cost;
  return loads;
}

std::vector<Stage> schedule(const VideoIndex& index, std::span<const Run> runs, int threads,
                            bool has_codec_threads) {
  const std::vector<Run> joined = join_runs(runs);
  const bool are_independent =
      std::ranges::all_of(runs, [](const Run& run) { return run.packet_count() == 1; });
  const Stage alone{with_costs(index, joined), 1, has_codec_threads ? threads : 1};
  if (threads == 1 ||
      (is_short_stretch(index, joined) && (has_codec_threads || !are_independent))) {
    return {alone};
  }

  std::vector<CostedRun> all = with_costs(index, runs);
  std::ranges::stable_sort(all, std::greater(), &CostedRun::cost);
  const double pixels = static_cast<double>(index.geometry.width) * index.geometry.height;
  const double gain =
      has_codec_threads * kCodecThreadGain * std::min(1.0, pixels / kFullGainPixels);
  const TimedStage together = quickest_stage(all, threads, gain);
  std::vector<Stage> best{together.stage.workers == 1 ? alone : together.stage};
  if (!has_codec_threads || all.size() <= 2 || all.size() > kMostUnevenRuns) return best;

  double least_time = together.time * (1 - kExtraStageCost);
  for (size_t odd = 0; odd < all.size(); ++odd) {
    std::vector<CostedRun> others = all;
    others.erase(others.begin() + odd);
    const TimedStage single = quickest_stage({&all[odd], 1}, threads, gain);
    const TimedStage rest = quickest_stage(others, threads, gain);
    if (single.time + rest.time >= least_time) continue;
    least_time = single.time + rest.time;
    best = {single.stage, rest.stage};
    if (all[odd].run.start.packet_index == runs.back().start.packet_index)
      std::ranges::reverse(best);
  }
  return best;
}

}  // namespace avdec
