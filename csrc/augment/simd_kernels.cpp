// Compiles the kernels of augmentation for each instruction set that the image kernels have.
#include "augment/kernels.h"
#include "image/simd_targets.h"

#ifdef AVDEC_SIMD_TARGETS
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "augment/simd_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET & AVDEC_SIMD_TARGETS
#include "image/simd_vectors.h"
// These use the names in the first.
#include "augment/simd_tones.h"
#include "augment/simd_warp.h"

namespace avdec::HWY_NAMESPACE {

const AugmentKernels kAugmentKernels = {kName, AVDEC_AUGMENT_KERNEL_FUNCTIONS};

}  // namespace avdec::HWY_NAMESPACE
#endif
#endif

#if !defined(AVDEC_SIMD_TARGETS) || HWY_ONCE
#include "image/kernel_choice.h"

namespace avdec {

const AugmentKernels& augment_kernels_for(const Kernels& kernels) {
  return table_named(kernels.name, {AVDEC_IN_EACH_TARGET(kAugmentKernels)},
                     kPortableAugmentKernels);
}

}  // namespace avdec
#endif
