// Tells the lasting steps in a stream's timestamps from those that stray and come back.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "audio/stamps.h"

namespace avdec {

// From this sample on, the sound is later by `seconds`: a gap, or if negative an overlap.
struct ClockStep {
  int64_t first_sample;
  double counted_seconds;
  double seconds;
};

// By how much the first timestamp is late, as when a recorder stamps the packets that have piled up
// before it was ready. 0 if it is not.
double late_start_seconds(std::span<const Stamp> stamps);

// A restart of the timestamps is no step, because time goes on; without `can_overlap` every step
// back is one.
std::vector<ClockStep> lasting_steps(std::span<const Stamp> stamps, double total_seconds,
                                     bool can_overlap);

}  // namespace avdec
