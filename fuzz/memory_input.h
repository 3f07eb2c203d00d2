// The fuzzer's bytes as a file.
#pragma once

#include <algorithm>

#include "io/input.h"

namespace avdec {

class MemorySource final : public Source {
 public:
  explicit MemorySource(ByteView data) : data_(data) {}

  int64_t size() const override { return std::ssize(data_); }

  void read_at(int64_t offset, std::span<uint8_t> target) override {
    std::ranges::copy(data_.subspan(offset, target.size()), target.begin());
  }

 private:
  ByteView data_;
};

inline Input memory_input(ByteView data) {
  const Limits limits{.max_streams = 256, .max_index_entries = 1 << 20};
  return {std::make_unique<MemorySource>(data), 0, std::nullopt, limits, std::make_shared<Stats>()};
}

}  // namespace avdec
