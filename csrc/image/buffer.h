// Working memory for the kernels.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace avdec {

constexpr int kCacheLineBytes = 64;

constexpr int round_up(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

template <typename T>
struct CacheLineAllocator {
  using value_type = T;

  T* allocate(size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{kCacheLineBytes}));
  }
  void deallocate(T* values, size_t) {
    ::operator delete(values, std::align_val_t{kCacheLineBytes});
  }
  bool operator==(const CacheLineAllocator&) const = default;
};

// Starts on a cache line, so that no vector straddles two.
template <typename T>
using Buffer = std::vector<T, CacheLineAllocator<T>>;

}  // namespace avdec
