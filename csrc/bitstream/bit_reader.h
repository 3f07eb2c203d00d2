// Reads the fields of a codec header, most significant bit first.
#pragma once

#include "base/bytes.h"

namespace avdec {

// Past the end every field is zero and failed() is true, so a parser checks once, when it is done.
class BitReader {
 public:
  explicit BitReader(ByteView data) : data_(data) {}

  bool failed() const { return failed_; }

  bool flag() {
    if (position_ >= data_.size() * 8) {
      failed_ = true;
      return false;
    }
    const bool bit = data_[position_ / 8] >> (7 - position_ % 8) & 1;
    ++position_;
    return bit;
  }

  uint32_t bits(int count) {
    uint32_t value = 0;
    for (int i = 0; i < count; ++i) value = value << 1 | flag();
    return value;
  }

  void skip(size_t count) {
    position_ += count;
    failed_ |= position_ > data_.size() * 8;
  }

  // Exp-Golomb: ue(v) of H.264 and HEVC, uvlc() of AV1.
  uint32_t golomb() {
    int zeros = 0;
    while (!flag() && !failed_) failed_ = ++zeros > 31;
    return failed_ ? 0 : (uint32_t{1} << zeros) - 1 + bits(zeros);
  }

  // A larger value fails, and reads as zero.
  int golomb(uint32_t highest) {
    const uint32_t value = golomb();
    failed_ |= value > highest;
    return value > highest ? 0 : static_cast<int>(value);
  }

  int64_t signed_golomb() {
    const int64_t code = golomb();
    return code % 2 ? (code + 1) / 2 : -code / 2;
  }

 private:
  ByteView data_;
  size_t position_ = 0;
  bool failed_ = false;
};

}  // namespace avdec
