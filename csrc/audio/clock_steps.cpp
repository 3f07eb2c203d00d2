#include "audio/clock_steps.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace avdec {
namespace {

// As for video, a step back of this much is a restart.
constexpr double kRestartSeconds = 1.0;
// Timestamps have this long to come back, beyond the time that catching up takes.
constexpr double kLongestStraySeconds = 10.0;
constexpr int kLeastOverlapsOfSlowClock = 4;
// Keeps the work linear whatever the timestamps are.
constexpr size_t kMostStrayPackets = 2048;

// How far from `level` the timestamps stay after the first, which has left it. At most the jitter
// if they come back.
double lasting_distance(std::span<const Stamp> stamps, double level) {
  const double step = stamps[0].error_seconds - level;
  const double horizon = stamps[0].counted_seconds + std::abs(step) + kLongestStraySeconds;
  double nearest = std::abs(step);
  for (const Stamp& later : stamps.first(std::min(stamps.size(), kMostStrayPackets))) {
    const double error = later.error_seconds - level;
    const bool has_restarted = step > 0 && error <= -kRestartSeconds;
    if (later.counted_seconds > horizon || has_restarted) break;
    nearest = std::min(nearest, step > 0 ? error : -error);
    if (nearest <= kLargestJitterSeconds) break;
  }
  return nearest;
}

// Overlaps that follow each other closely up to the end are a clock that has all but stopped.
void drop_last_overlaps(std::vector<ClockStep>& steps, double total_seconds) {
  auto first = steps.end();
  for (double until = total_seconds - kRestartSeconds;
       first != steps.begin() && first[-1].seconds < 0 &&
       until - first[-1].counted_seconds < 2 * kRestartSeconds;) {
    until = (--first)->counted_seconds;
  }
  if (steps.end() - first >= kLeastOverlapsOfSlowClock) steps.erase(first, steps.end());
}

}  // namespace

double late_start_seconds(std::span<const Stamp> stamps) {
  const auto from = [&](double seconds) {
    return std::ranges::lower_bound(stamps, seconds, {}, &Stamp::counted_seconds);
  };
  const std::span<const Stamp> early(stamps.begin(), from(kRestartSeconds));
  const std::span<const Stamp> settled(early.end(), from(2 * kRestartSeconds));
  if (settled.empty() || !std::ranges::is_sorted(early, {}, &Stamp::stamped_seconds)) return 0;
  const double late = -std::ranges::max(settled, {}, &Stamp::error_seconds).error_seconds;
  const bool lasts = late > kLargestJitterSeconds &&
                     lasting_distance({early.end(), stamps.end()}, 0) > kLargestJitterSeconds;
  return lasts && late < kRestartSeconds ? late : 0;
}

std::vector<ClockStep> lasting_steps(std::span<const Stamp> stamps, double total_seconds,
                                     bool can_overlap) {
  std::vector<ClockStep> steps;
  double level = 0;  // the error of a packet that is on time
  double previous_error = 0;
  for (; !stamps.empty(); stamps = stamps.subspan(1)) {
    const Stamp& stamp = stamps[0];
    const double jump = stamp.error_seconds - std::exchange(previous_error, stamp.error_seconds);
    double step = stamp.error_seconds - level;
    if (stamp.follows_loss && std::min(jump, step) > stamp.packet_seconds / 2 &&
        step <= kLargestJitterSeconds) {
      level += jump;
      steps.push_back({stamp.first_sample, stamp.counted_seconds, jump});
      continue;
    }
    if (std::abs(step) <= kLargestJitterSeconds) continue;
    if (step < 0 && !can_overlap) {
      level += step;
      continue;
    }
    const double distance = lasting_distance(stamps, level);
    if (distance <= kLargestJitterSeconds) continue;
    // So near the end, nothing shows that a step back lasts, and samples would be lost on a guess.
    const bool is_at_end = total_seconds - stamp.counted_seconds < kRestartSeconds;
    if (step <= -kRestartSeconds || (step < 0 && is_at_end)) {
      level += step;
      continue;
    }
    // The first packet after a gap is often late as well.
    if (std::abs(step) - distance > kLargestJitterSeconds / 2) step = std::copysign(distance, step);
    level += step;
    steps.push_back({stamp.first_sample, stamp.counted_seconds, step});
  }
  drop_last_overlaps(steps, total_seconds);
  return steps;
}

}  // namespace avdec
