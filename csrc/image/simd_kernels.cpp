// Compiles the kernels for each instruction set, and finds those that the processor has.
//
// Highway's own dispatch lives in its shared library, of which nothing is used here.
#include <array>

#include "image/buffer.h"
#include "image/kernels.h"
#include "image/simd_targets.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#ifdef AVDEC_SIMD_TARGETS
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/simd_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET & AVDEC_SIMD_TARGETS
#include "image/simd_vectors.h"
// These use the names in the first.
#include "image/simd_color.h"
#include "image/simd_resize.h"
#include "image/simd_store.h"
// And this one the transposing in simd_resize.h.
#include "image/simd_floats.h"

namespace avdec::HWY_NAMESPACE {

const Kernels kKernels = {kName, AVDEC_KERNEL_FUNCTIONS};

}  // namespace avdec::HWY_NAMESPACE
#endif
#endif

#if !defined(AVDEC_SIMD_TARGETS) || HWY_ONCE
namespace avdec {

#if defined(__x86_64__)
// Older compilers have no name for it. Asked once, because a hypervisor makes the asking slow.
static const bool kHasF16c = [] {
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}();
#endif

std::vector<const Kernels*> usable_kernels() {
  std::vector<const Kernels*> usable;
#if defined(__x86_64__)
#define AVDEC_HAS(feature) __builtin_cpu_supports(feature)
  const bool avx2 =
      kHasF16c && AVDEC_HAS("avx2") && AVDEC_HAS("fma") && AVDEC_HAS("bmi") && AVDEC_HAS("bmi2");
#if HWY_TARGETS & HWY_AVX3_DL
  if (avx2 && AVDEC_HAS("avx512f") && AVDEC_HAS("avx512cd") && AVDEC_HAS("avx512vl") &&
      AVDEC_HAS("avx512dq") && AVDEC_HAS("avx512bw") && AVDEC_HAS("avx512vbmi") &&
      AVDEC_HAS("avx512vbmi2") && AVDEC_HAS("avx512vnni") && AVDEC_HAS("avx512bitalg") &&
      AVDEC_HAS("avx512vpopcntdq") && AVDEC_HAS("gfni")) {
    usable.push_back(&N_AVX3_DL::kKernels);
  }
#endif
  if (avx2) usable.push_back(&N_AVX2::kKernels);
  if (AVDEC_HAS("sse4.2")) usable.push_back(&N_SSE4::kKernels);
#elif defined(AVDEC_SIMD_TARGETS)
  usable.push_back(&N_NEON_WITHOUT_AES::kKernels);
#endif
  usable.push_back(&kPortableKernels);
  return usable;
}

}  // namespace avdec
#endif
