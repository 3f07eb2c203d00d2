// Bytes in memory as a source. They must outlive it.
#pragma once

#include <algorithm>

#include "base/bytes.h"
#include "io/source.h"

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

}  // namespace avdec
