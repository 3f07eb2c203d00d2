// Compiles the FLAC decoder's loops for each instruction set that the image kernels have.
#include <algorithm>

#include "audio/flac_channels.h"
#include "image/kernels.h"
#include "image/simd_targets.h"

#ifdef AVDEC_SIMD_TARGETS
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "audio/flac_simd_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET & AVDEC_SIMD_TARGETS
#include "image/simd_vectors.h"
// This uses the names in the first.
#include "audio/flac_simd_predictors.h"

namespace avdec::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
// Every processor with AVX2 has these, but Highway's target lacks the last two.
[[gnu::target("bmi,bmi2,lzcnt,movbe")]]
#endif
static bool read_residuals(FlacBits& bits, std::span<int32_t> values, int order) {
  return bits.read_residuals(values, order);
}

const FlacKernels kFlacKernels = {kName, read_residuals, predict, store<int16_t>, store<int32_t>};

}  // namespace avdec::HWY_NAMESPACE
#endif
#endif

#if !defined(AVDEC_SIMD_TARGETS) || HWY_ONCE
#include "image/kernel_choice.h"

namespace avdec {

const FlacKernels& flac_kernels_for(const Kernels& kernels) {
  return table_named(kernels.name, {AVDEC_IN_EACH_TARGET(kFlacKernels)}, kPortableFlacKernels);
}

}  // namespace avdec
#endif
