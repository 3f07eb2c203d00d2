// Compares what each set of kernels writes with what the portable one does.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "guarded.h"
#include "image/kernels.h"

namespace avdec {

// `call(kernels, output)` fills `count` values.
template <typename T, typename Call>
void check_twins(size_t count, size_t misalignment, Call call) {
  const auto result_of = [&](const Kernels& kernels) {
    Guarded<T> output(count, misalignment);
    call(kernels, output.data());
    return output.values();
  };
  const std::vector<T> expected = result_of(kPortableKernels);
  for (const Kernels* kernels : usable_kernels()) {
    INFO("kernels: ", std::string(kernels->name));
    const std::vector<T> actual = result_of(*kernels);
    const size_t equal_count = std::ranges::mismatch(actual, expected).in1 - actual.begin();
    REQUIRE(equal_count == count);
  }
}

}  // namespace avdec
