// A stream's timestamps, set against the count of its samples.
#pragma once

#include <cstdint>

namespace avdec {

// A stream whose timestamps all lie this near the count of samples has no join, loss or gap.
constexpr double kLargestRoundingSeconds = 0.01;
// Timestamps that stray less than this from the count of samples are taken as jitter.
constexpr double kLargestJitterSeconds = 0.1;

// A packet with a timestamp and samples. Seconds count from the first sample.
struct Stamp {
  int64_t packet_index;
  int64_t first_sample;
  double counted_seconds;  // the length of the samples before it
  double error_seconds;    // how much later than that its timestamp is
  double packet_seconds;
  // Within an Ogg page, a lace or a PES packet, the demuxer makes up the others by counting.
  bool is_stored;
  bool follows_loss;  // the container shows that data is missing just before it

  double stamped_seconds() const { return counted_seconds + error_seconds; }
};

}  // namespace avdec
