// Compiles the kernels for samples for each instruction set that the image kernels have.
#include "audio/sample_kernels.h"
#include "image/simd_targets.h"

#ifdef AVDEC_SIMD_TARGETS
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "audio/sample_simd_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET & AVDEC_SIMD_TARGETS
#include "image/simd_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace avdec::HWY_NAMESPACE {
namespace {

// The filters work on two vectors at once, which keeps enough sums going to hide their latency.
constexpr hn::CappedTag<float, kBandOutputs / 2> kNarrow;
using Narrow = hn::Vec<decltype(kNarrow)>;
constexpr int kNarrowLanes = hn::MaxLanes(kNarrow);

// Not fused, since SSE4 could not give the same bits.
HWY_INLINE void add_product(Narrow& sum, Narrow sample, Narrow weight) {
  sum = hn::Add(sum, hn::Mul(sample, weight));
}

void weigh_band(float* target, ptrdiff_t target_step, const float* source, ptrdiff_t source_step,
                const float* weights, int taps) {
  for (int i = 0; i < kBandOutputs; i += 2 * kNarrowLanes) {
    Narrow low[kBandRepeats], high[kBandRepeats];
    for (int r = 0; r < kBandRepeats; ++r) low[r] = high[r] = hn::Zero(kNarrow);
    for (ptrdiff_t tap = 0; tap < taps; ++tap) {
      const Narrow low_weights = hn::LoadU(kNarrow, weights + tap * kBandOutputs + i);
      const Narrow high_weights =
          hn::LoadU(kNarrow, weights + tap * kBandOutputs + i + kNarrowLanes);
      for (int r = 0; r < kBandRepeats; ++r) {
        const Narrow sample = hn::Set(kNarrow, source[r * source_step + tap]);
        add_product(low[r], sample, low_weights);
        add_product(high[r], sample, high_weights);
      }
    }
    for (int r = 0; r < kBandRepeats; ++r) {
      hn::StoreU(low[r], kNarrow, target + r * target_step + i);
      hn::StoreU(high[r], kNarrow, target + r * target_step + i + kNarrowLanes);
    }
  }
}

float weigh_between(const float* source, const float* rows, int taps, float fraction) {
  constexpr int kVectors = kPartialSums / kNarrowLanes;
  Narrow before[kVectors], after[kVectors];
  for (int v = 0; v < kVectors; ++v) before[v] = after[v] = hn::Zero(kNarrow);
  for (ptrdiff_t tap = 0; tap < taps; tap += kPartialSums) {
    for (int v = 0; v < kVectors; ++v) {
      const ptrdiff_t at = tap + v * kNarrowLanes;
      const Narrow samples = hn::LoadU(kNarrow, source + at);
      add_product(before[v], samples, hn::LoadU(kNarrow, rows + at));
      add_product(after[v], samples, hn::LoadU(kNarrow, rows + taps + at));
    }
  }
  float sums[kPartialSums];
  for (int v = 0; v < kVectors; ++v) {
    add_product(before[v], hn::Set(kNarrow, fraction), hn::Sub(after[v], before[v]));
    hn::StoreU(before[v], kNarrow, sums + v * kNarrowLanes);
  }
  return add_partial_sums(sums);
}

void from_int16(float* target, const int16_t* samples, int count) {
  ptrdiff_t i = 0;
  for (; i + kVectorPixels <= count; i += kVectorPixels) {
    hn::StoreU(hn::Mul(load_as_floats<int16_t>(samples + i), hn::Set(kF32, 0x1p-15f)), kF32,
               target + i);
  }
  kPortableSampleKernels.from_int16(target + i, samples + i, count - i);
}

void from_int16_pairs(float* left, float* right, const int16_t* pairs, int count) {
  const F32 scale = hn::Set(kF32, 0x1p-31f);
  ptrdiff_t i = 0;
  for (; i + kVectorPixels <= count; i += kVectorPixels) {
    const I32 both = hn::BitCast(kI32, hn::LoadU(kI16, pairs + 2 * i));
    const I32 lefts = hn::ShiftLeft<16>(both), rights = hn::And(both, hn::Set(kI32, -0x10000));
    hn::StoreU(hn::Mul(hn::ConvertTo(kF32, lefts), scale), kF32, left + i);
    hn::StoreU(hn::Mul(hn::ConvertTo(kF32, rights), scale), kF32, right + i);
  }
  kPortableSampleKernels.from_int16_pairs(left + i, right + i, pairs + 2 * i, count - i);
}

// `narrowed` turns a vector of floats into one of 16 bits each.
template <typename Sample, typename Narrowed>
HWY_INLINE void store_narrowed(Sample* target, const float* samples, int count, Narrowed narrowed) {
  const hn::Rebind<Sample, decltype(kF32)> tag;
  int i = 0;
  for (; i + kVectorPixels <= count; i += kVectorPixels) {
    hn::StoreU(hn::BitCast(tag, narrowed(hn::LoadU(kF32, samples + i))), tag, target + i);
  }
  const size_t rest = count - i;
  hn::StoreN(hn::BitCast(tag, narrowed(hn::LoadN(kF32, samples + i, rest))), tag, target + i, rest);
}

void to_int16(int16_t* target, const float* samples, int count) {
  store_narrowed(target, samples, count, [](F32 values) HWY_ATTR {
    const F32 scaled = hn::IfThenZeroElse(hn::IsNaN(values), hn::Mul(values, hn::Set(kF32, 32768)));
    const F32 clipped = hn::Clamp(scaled, hn::Set(kF32, -32768), hn::Set(kF32, 32767));
    return hn::DemoteTo(hn::Rebind<int16_t, decltype(kF32)>(), hn::NearestInt(clipped));
  });
}

template <typename Half>
void to_half(uint16_t* target, const float* samples, int count) {
  store_narrowed(target, samples, count, [](F32 values) HWY_ATTR {
    return hn::DemoteTo(hn::Rebind<Half, decltype(kF32)>(), values);
  });
}

const SampleKernels kSampleKernels = {kName,
                                      weigh_band,
                                      weigh_between,
                                      from_int16,
                                      from_int16_pairs,
                                      to_int16,
                                      to_half<hwy::float16_t>,
                                      to_half<hwy::bfloat16_t>};

}  // namespace
}  // namespace avdec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif

#if !defined(AVDEC_SIMD_TARGETS) || HWY_ONCE
#include "image/kernel_choice.h"

namespace avdec {

const SampleKernels& sample_kernels_for(const Kernels& kernels) {
  return table_named(kernels.name, {AVDEC_IN_EACH_TARGET(kSampleKernels)}, kPortableSampleKernels);
}

const SampleKernels& fastest_sample_kernels() {
  static const SampleKernels& fastest = sample_kernels_for(*usable_kernels().front());
  return fastest;
}

}  // namespace avdec
#endif
