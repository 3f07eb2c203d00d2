// Tells the lasting steps in a stream's timestamps from those that stray and come back.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace avdec {

// Timestamps that stray less than this from the count of samples are taken as jitter.
constexpr double kLargestJitterSeconds = 0.1;

// A packet with a timestamp.
struct Stamp {
  int64_t first_sample;
  double counted_seconds;  // the length of the samples before it
  double error_seconds;    // how much later than that its timestamp is
};

// From this sample on, the sound is later by `seconds`: a gap, or if negative an overlap.
struct ClockStep {
  int64_t first_sample;
  double seconds;
};

// `stamps` may leave out the packets before the first whose error exceeds the jitter. A restart of
// the timestamps is no step, because time goes on; without `can_overlap` every step back is one.
std::vector<ClockStep> lasting_steps(std::span<const Stamp> stamps, double total_seconds,
                                     bool can_overlap);

}  // namespace avdec
