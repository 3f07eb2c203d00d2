// Memory for a kernel's output that shows a write before or past it.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <vector>

#include "image/buffer.h"

namespace avdec {

template <typename T>
class Guarded {
 public:
  // Also what the output holds where nothing was written.
  static constexpr T kUntouched = static_cast<T>(0xa5a5a5a5);

  // The output starts `misalignment` values after a cache line.
  explicit Guarded(size_t count, size_t misalignment = 0)
      : memory_(2 * kGuardCount + misalignment + count, kUntouched),
        begin_(kGuardCount + misalignment),
        end_(begin_ + count) {}

  T* data() { return memory_.data() + begin_; }

  // Fails the test if a guard has changed.
  std::vector<T> values() const {
    const auto is_untouched = [](T value) { return value == kUntouched; };
    const T* memory = memory_.data();
    REQUIRE_MESSAGE(std::all_of(memory, memory + begin_, is_untouched), "wrote before the output");
    REQUIRE_MESSAGE(std::all_of(memory + end_, memory + memory_.size(), is_untouched),
                    "wrote past the output");
    return {memory + begin_, memory + end_};
  }

 private:
  static constexpr size_t kGuardCount = 2 * kCacheLineBytes;

  Buffer<T> memory_;
  size_t begin_;
  size_t end_;
};

}  // namespace avdec
