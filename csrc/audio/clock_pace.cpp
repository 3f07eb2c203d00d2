#include "audio/clock_pace.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace avdec {
namespace {

// A sound card's crystal, or NTSC's 1001/1000, puts the samples this far from the picture's clock.
// The timestamps are then what keeps the two together.
constexpr double kLargestDrift = 0.005;
constexpr double kLargestPaceError = 0.1;
// A slower clock is too coarse to show gaps.
constexpr double kSlowestUsefulPace = 0.4;
constexpr size_t kLeastIntervals = 4;
constexpr int kWindowCount = 12;

struct Interval {
  double counted_seconds;
  double stamped_seconds;
  double packet_seconds;

  double pace() const { return stamped_seconds / counted_seconds; }
};

std::vector<Interval> intervals_of(std::span<const Stamp> stamps, double least_seconds) {
  std::vector<Interval> intervals;
  const Stamp* from = &stamps.front();
  for (const Stamp& to : stamps) {
    const double counted = to.counted_seconds - from->counted_seconds;
    if (!to.is_stored || counted <= least_seconds) continue;
    intervals.push_back(
        {counted, to.stamped_seconds() - from->stamped_seconds(), from->packet_seconds});
    from = &to;
  }
  return intervals;
}

double median_pace(std::vector<Interval> intervals) {
  const auto middle = intervals.begin() + std::ssize(intervals) / 2;
  std::ranges::nth_element(intervals, middle, {}, &Interval::pace);
  return middle->pace();
}

template <typename Predicate>
Interval sum_of(std::span<const Interval> intervals, Predicate counts) {
  Interval sum{};
  for (const Interval& interval : intervals) {
    if (!counts(interval)) continue;
    sum.counted_seconds += interval.counted_seconds;
    sum.stamped_seconds += interval.stamped_seconds;
  }
  return sum;
}

// A gap lasts at least a packet.
Interval sum_without_gaps(const std::vector<Interval>& intervals, double tick_seconds) {
  const double pace = median_pace(intervals);
  return sum_of(intervals, [&](const Interval& interval) {
    const double margin = std::max(interval.packet_seconds * std::max(pace, 1.0) / 2, tick_seconds);
    return std::abs(interval.stamped_seconds - pace * interval.counted_seconds) <= margin;
  });
}

// Nothing but empty chunks makes a gap in a count, and between them it is exact.
bool is_exact_count(std::span<const Interval> intervals, double total_seconds) {
  const Interval exact = sum_of(
      intervals, [](const Interval& interval) { return std::abs(interval.pace() - 1) < 0.0001; });
  return exact.counted_seconds > total_seconds / 2;
}

// Timestamps that were joined in another clip's time base are wrong from second 0. Those of a
// wrong clock are wrong from where it begins.
std::vector<Stamp> rescaled(std::span<const Stamp> stamps, double pace) {
  const Stamp& middle = stamps[stamps.size() / 2];
  const double error_from_zero = middle.stamped_seconds() / pace - middle.counted_seconds;
  double offset = stamps[0].stamped_seconds() * (1 - 1 / pace);
  if (std::abs(error_from_zero) < std::abs(error_from_zero + offset)) offset = 0;
  std::vector<Stamp> result;
  std::ranges::copy_if(stamps, std::back_inserter(result), &Stamp::is_stored);
  for (Stamp& stamp : result) {
    stamp.error_seconds = stamp.stamped_seconds() / pace + offset - stamp.counted_seconds;
  }
  return result;
}

}  // namespace

std::vector<Stamp> at_true_pace(std::span<const Stamp> stamps, const ClockTraits& clock) {
  if (stamps.empty()) return {};
  std::vector<Stamp> unchanged(stamps.begin(), stamps.end());
  const std::vector<Interval> intervals = intervals_of(stamps, 0);
  if (intervals.size() < kLeastIntervals) return unchanged;
  const Interval whole = sum_of(intervals, [](const Interval&) { return true; });
  if (clock.is_a_count) {
    return is_exact_count(intervals, whole.counted_seconds) ? unchanged : std::vector<Stamp>();
  }
  const auto keeps_time = [&](double pace) {
    return std::abs(pace - 1) <= std::max(clock.has_video ? kLargestDrift : 0,
                                          kLargestJitterSeconds / whole.counted_seconds);
  };

  // Many gaps mislead the long view, and packets that come in bursts mislead the short one.
  const std::vector<Interval> windows = intervals_of(stamps, whole.counted_seconds / kWindowCount);
  const double long_pace = median_pace(windows);
  if (keeps_time(whole.pace()) || keeps_time(long_pace)) return unchanged;
  const Interval even = sum_without_gaps(intervals, clock.tick_seconds);
  const auto is_near = [](double pace, double other) {
    return std::abs(pace - other) <= kLargestPaceError * other;
  };
  const bool is_mostly_even = even.counted_seconds >= whole.counted_seconds * 0.45;
  if (is_mostly_even && keeps_time(even.pace())) return unchanged;
  if (is_mostly_even && is_near(even.pace(), 1)) return rescaled(stamps, even.pace());

  const auto steady_count = std::ranges::count_if(
      windows, [&](const Interval& window) { return is_near(window.pace(), long_pace); });
  if (long_pace < kSlowestUsefulPace || steady_count < std::ssize(windows) * 2 / 3) return {};
  return rescaled(stamps,
                  is_mostly_even && is_near(even.pace(), long_pace) ? even.pace() : long_pace);
}

}  // namespace avdec
