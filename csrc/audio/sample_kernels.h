// The inner loops that resample, widen and narrow samples. Every set of kernels gives the same
// bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "image/kernels.h"

namespace avdec {

// A band is this many consecutive outputs of a filter. It has a weight for each of them and each
// input that any of them needs, so a vector of outputs takes no sum across its lanes.
constexpr int kBandOutputs = 16;
// How many stretches of sound share one pass over a band's weights.
constexpr int kBandRepeats = 4;
// weigh_between keeps this many sums apart, so its taps are a multiple of it.
constexpr int kPartialSums = 16;

struct SampleKernels {
  const char* name;

  // For each repeat r and output i, target[r * target_step + i] is the sum, in the order of the
  // taps t, of source[r * source_step + t] * weights[t * kBandOutputs + i].
  void (*weigh_band)(float* target, ptrdiff_t target_step, const float* source,
                     ptrdiff_t source_step, const float* weights, int taps);

  // One output, whose weights lie `fraction` of the way from one row of `taps` to the next.
  float (*weigh_between)(const float* source, const float* rows, int taps, float fraction);

  // 32768 is 1. Pairs are a left and a right sample in turn.
  void (*from_int16)(float* target, const int16_t* samples, int count);
  void (*from_int16_pairs)(float* left, float* right, const int16_t* pairs, int count);

  // Each gives the nearest value, and the even one of two. 1 is 32768, which is clipped; NaN is 0.
  void (*to_int16)(int16_t* target, const float* samples, int count);
  void (*to_float16)(uint16_t* target, const float* samples, int count);
  void (*to_bfloat16)(uint16_t* target, const float* samples, int count);
};

// Plain C++: the definition of each result.
extern const SampleKernels kPortableSampleKernels;

// Those for the same instruction set.
const SampleKernels& sample_kernels_for(const Kernels& kernels);

const SampleKernels& fastest_sample_kernels();

// The last step of weigh_between.
inline float add_partial_sums(const float (&sums)[kPartialSums]) {
  float quarters[4];
  for (int i = 0; i < 4; ++i) quarters[i] = (sums[i] + sums[i + 8]) + (sums[i + 4] + sums[i + 12]);
  return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}

}  // namespace avdec
