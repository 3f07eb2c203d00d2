// Compiles the log-mel kernels for each instruction set that the image kernels have.
#include <algorithm>
#include <bit>
#include <cstdint>

#include "image/simd_targets.h"
#include "mel/kernels.h"

#ifdef AVDEC_SIMD_TARGETS
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mel/simd_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET & AVDEC_SIMD_TARGETS
#include "image/simd_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace avdec::HWY_NAMESPACE {
namespace {

using Lanes = F32;
constexpr int kLaneCount = hn::MaxLanes(kF32);

HWY_INLINE Lanes splat(float value) {
  return hn::Set(kF32, value);
}
HWY_INLINE Lanes load(const float* source) {
  return hn::LoadU(kF32, source);
}
HWY_INLINE void store(float* target, Lanes values) {
  hn::StoreU(values, kF32, target);
}

#include "mel/lane_kernels.h"

const MelKernels kMelKernels = {kName, filter_frames, highest_power, take_logs};

}  // namespace
}  // namespace avdec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif

#if !defined(AVDEC_SIMD_TARGETS) || HWY_ONCE
#include "image/kernel_choice.h"

namespace avdec {

const MelKernels& mel_kernels_for(const Kernels& kernels) {
  return table_named(kernels.name, {AVDEC_IN_EACH_TARGET(kMelKernels)}, kPortableMelKernels);
}

}  // namespace avdec
#endif
