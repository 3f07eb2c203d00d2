// Picks, from a table of kernels that is compiled for each instruction set, the one that goes with
// the image kernels. Include it after Highway's headers, which define HWY_TARGETS.
#pragma once

#include <initializer_list>
#include <string_view>

#include "image/simd_targets.h"

// The addresses of each target's `table`, and a comma.
#if !defined(AVDEC_SIMD_TARGETS)
#define AVDEC_IN_EACH_TARGET(table)
#elif !defined(__x86_64__)
#define AVDEC_IN_EACH_TARGET(table) &N_NEON_WITHOUT_AES::table,
#elif HWY_TARGETS & HWY_AVX3_DL
#define AVDEC_IN_EACH_TARGET(table) &N_AVX3_DL::table, &N_AVX2::table, &N_SSE4::table,
#else
#define AVDEC_IN_EACH_TARGET(table) &N_AVX2::table, &N_SSE4::table,
#endif

namespace avdec {

template <typename Table>
const Table& table_named(std::string_view name, std::initializer_list<const Table*> compiled,
                         const Table& portable) {
  for (const Table* table : compiled) {
    if (table->name == name) return *table;
  }
  return portable;
}

}  // namespace avdec
