// The instruction sets that kernels are compiled for. It comes before Highway's headers, and leaves
// AVDEC_SIMD_TARGETS undefined where there are none.
#pragma once

#if defined(__x86_64__) || (defined(__aarch64__) && defined(__AARCH64EL__))
#define HWY_HEADER_ONLY
#define HWY_DISABLE_PCLMUL_AES
#ifdef __x86_64__
// Only AVX-512 with VNNI (Ice Lake, Zen 4): earlier processors slow their clock for it.
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS (~(HWY_AVX3_DL | HWY_AVX2 | HWY_SSE4 | HWY_SSE2))
#define AVDEC_SIMD_TARGETS (HWY_AVX3_DL | HWY_AVX2 | HWY_SSE4)
#else
#define HWY_DISABLED_TARGETS (~HWY_NEON_WITHOUT_AES)
#define AVDEC_SIMD_TARGETS HWY_NEON_WITHOUT_AES
#endif
#endif
