#include <hwy/base.h>

#include <algorithm>
#include <cmath>

#include "audio/sample_kernels.h"

namespace avdec {
namespace {

void weigh_band(float* target, ptrdiff_t target_step, const float* source, ptrdiff_t source_step,
                const float* weights, int taps) {
  for (int repeat = 0; repeat < kBandRepeats; ++repeat) {
    float sums[kBandOutputs] = {};
    for (int tap = 0; tap < taps; ++tap) {
      const float sample = source[repeat * source_step + tap];
      for (int i = 0; i < kBandOutputs; ++i) sums[i] += sample * weights[tap * kBandOutputs + i];
    }
    std::ranges::copy(sums, target + repeat * target_step);
  }
}

float weigh_between(const float* source, const float* rows, int taps, float fraction) {
  float sums[kPartialSums];
  for (int i = 0; i < kPartialSums; ++i) {
    float before = 0, after = 0;
    for (int tap = i; tap < taps; tap += kPartialSums) {
      before += source[tap] * rows[tap];
      after += source[tap] * rows[taps + tap];
    }
    sums[i] = before + fraction * (after - before);
  }
  return add_partial_sums(sums);
}

void from_int16(float* target, const int16_t* samples, int count) {
  for (ptrdiff_t i = 0; i < count; ++i) target[i] = samples[i] * 0x1p-15f;
}

void from_int16_pairs(float* left, float* right, const int16_t* pairs, int count) {
  for (ptrdiff_t i = 0; i < count; ++i) {
    left[i] = pairs[2 * i] * 0x1p-15f;
    right[i] = pairs[2 * i + 1] * 0x1p-15f;
  }
}

void to_int16(int16_t* target, const float* samples, int count) {
  for (int i = 0; i < count; ++i) {
    const float scaled = std::isnan(samples[i]) ? 0 : samples[i] * 32768;
    target[i] = static_cast<int16_t>(std::lrint(std::clamp(scaled, -32768.f, 32767.f)));
  }
}

void to_float16(uint16_t* target, const float* samples, int count) {
  for (int i = 0; i < count; ++i) {
    target[i] = hwy::BitCastScalar<uint16_t>(hwy::F16FromF32(samples[i]));
  }
}

void to_bfloat16(uint16_t* target, const float* samples, int count) {
  for (int i = 0; i < count; ++i) {
    target[i] = hwy::BitCastScalar<uint16_t>(hwy::BF16FromF32(samples[i]));
  }
}

}  // namespace

const SampleKernels kPortableSampleKernels = {"portable", weigh_band,       weigh_between,
                                              from_int16, from_int16_pairs, to_int16,
                                              to_float16, to_bfloat16};

}  // namespace avdec
