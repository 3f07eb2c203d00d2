// Tells a clock that runs at the wrong pace throughout from one that has gaps and overlaps.
#pragma once

#include <span>
#include <vector>

#include "audio/stamps.h"

namespace avdec {

struct ClockTraits {
  double tick_seconds;
  bool has_video;
  // AVI stores no timestamps: they are a count of chunks or bytes, at the rate in the header.
  bool is_a_count;
};

// Takes the stamps of samples that all have one rate. Returns them as they are if the clock keeps
// time, set right if its pace is wrong but steady, so that gaps still show, and otherwise none.
std::vector<Stamp> at_true_pace(std::span<const Stamp> stamps, const ClockTraits& clock);

}  // namespace avdec
