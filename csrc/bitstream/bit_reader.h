// Reads the fields of a codec header, most significant bit first.
#pragma once

#include <algorithm>
#include <bit>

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

  // At most 32.
  uint32_t bits(int count) {
    const auto value = static_cast<uint32_t>(peek() >> 32 >> (32 - count));
    skip(count);
    return value;
  }

  void skip(size_t count) {
    position_ += count;
    failed_ |= position_ > data_.size() * 8;
  }

  // Exp-Golomb: ue(v) of H.264 and HEVC, uvlc() of AV1.
  uint32_t golomb() {
    const int zeros = std::countl_zero(peek());
    skip(std::min(zeros, 31) + 1);
    failed_ |= zeros > 31;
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
  // Begins with the next 57 bits or more.
  uint64_t peek() const {
    const size_t at = position_ / 8;
    uint64_t word = 0;
    if (at + 8 <= data_.size()) {
      word = big_endian(&data_[at], 4) << 32 | big_endian(&data_[at + 4], 4);
    } else {
      for (size_t i = at; i < data_.size(); ++i) word |= uint64_t{data_[i]} << (56 - 8 * (i - at));
    }
    return word << position_ % 8;
  }

  ByteView data_;
  size_t position_ = 0;
  bool failed_ = false;
};

}  // namespace avdec
