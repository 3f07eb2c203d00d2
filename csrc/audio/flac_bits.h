// Reads the bits of a FLAC frame, most of which are Rice codes (RFC 9639, section 9.2.7).
#pragma once

#include <bit>
#include <cstring>
#include <utility>

#include "base/bytes.h"

// So that the code takes on the instructions of the kernel that it is part of.
#define AVDEC_INLINE [[gnu::always_inline]] inline

namespace avdec {

// 0, -1, 1, -2 ... as 0, 1, 2, 3 ..., which is how residuals are stored.
constexpr int32_t folded(int32_t value) {
  return static_cast<int32_t>(static_cast<uint32_t>(value) << 1) ^ (value >> 31);
}
constexpr int32_t unfolded(int32_t value) {
  return static_cast<int32_t>(static_cast<uint32_t>(value) >> 1) ^ -(value & 1);
}

// Zeros follow the end of the data.
class FlacBits {
 public:
  explicit FlacBits(ByteView data) : data_(data) {}

  size_t bits_read() const { return 8 * next_byte_ - held_; }
  bool has_overrun() const { return bits_read() > 8 * data_.size(); }

  // Up to 32 bits.
  AVDEC_INLINE uint32_t read(int count) {
    refill();
    const auto value = static_cast<uint32_t>(word_ >> 1 >> (63 - count));
    drop(count);
    return value;
  }

  AVDEC_INLINE int32_t read_signed(int count) {
    return count ? static_cast<int32_t>(read(count) << (32 - count)) >> (32 - count) : 0;
  }

  // Counts the zeros before the next one, and drops both.
  AVDEC_INLINE uint64_t read_unary() {
    for (uint64_t zeros = 0;; zeros += held_, drop(held_)) {
      refill();
      if (const int more = std::countl_zero(word_); more < held_) {
        drop(more + 1);
        return zeros + more;
      }
      if (has_overrun()) return zeros;
    }
  }

  // Fills a subframe behind its first `order` values with folded residuals. False if they are
  // invalid, or far larger than samples of 24 bits have.
  AVDEC_INLINE bool read_residuals(std::span<int32_t> values, int order) {
    FlacBits in_registers = *this;  // a store to the values might otherwise change the members
    const bool is_valid = in_registers.read_partitions(values, order);
    *this = in_registers;
    return is_valid;
  }

 private:
  static constexpr int kLargestParameter = 25;  // a code within one word then fits in 31 bits

  AVDEC_INLINE bool read_partitions(std::span<int32_t> values, int order) {
    const uint32_t method = read(2), partition_order = read(4);
    const size_t length = values.size() >> partition_order;
    if (method > 1 || length << partition_order != values.size() || std::cmp_less(length, order)) {
      return false;
    }
    const int parameter_bits = 4 + static_cast<int>(method);
    int32_t* next = values.data() + order;
    for (size_t filled = length; filled <= values.size(); filled += length) {
      int32_t* const end = values.data() + filled;
      const auto parameter = static_cast<int>(read(parameter_bits));
      if (parameter == (1 << parameter_bits) - 1) {
        const auto bits = static_cast<int>(read(5));
        while (next < end) *next++ = folded(read_signed(bits));
      } else if (parameter > kLargestParameter ||
                 !(parameter <= 10 ? read_codes<4>(parameter, next, end)
                                   : read_codes<2>(parameter, next, end))) {
        return false;
      }
      next = end;
    }
    return true;
  }

  // Afterwards at least 56 bits are held. Which bytes to load is known a whole refill ahead, so
  // the load delays no code.
  AVDEC_INLINE void refill() {
    uint64_t more = 0;
    if (next_byte_ + 8 <= data_.size()) [[likely]] {
      static_assert(std::endian::native == std::endian::little);
      std::memcpy(&more, data_.data() + next_byte_, 8);
      more = __builtin_bswap64(more);
    } else {
      for (size_t at = next_byte_; at < data_.size(); ++at) {
        more |= uint64_t{data_[at]} << (56 - 8 * (at - next_byte_));
      }
    }
    word_ |= more >> held_;
    next_byte_ += (63 - held_) >> 3;
    held_ |= 56;
  }

  AVDEC_INLINE void drop(int count) {
    word_ <<= count;
    held_ -= count;
  }

  // Takes several codes from each word without a look at their lengths. Where they did not fit,
  // which is rare, it takes one with care instead.
  template <int kCodesPerWord>
  AVDEC_INLINE bool read_codes(int parameter, int32_t* next, int32_t* end) {
    const uint32_t unit = 1u << parameter;
    while (next < end) {
      if (end - next >= kCodesPerWord) [[likely]] {
        refill();
        uint64_t word = word_;
        int held = held_ - kCodesPerWord * (parameter + 1);
#pragma GCC unroll 4
        for (int i = 0; i < kCodesPerWord; ++i) {
          const int zeros = std::countl_zero(word);
          const auto one_and_rest = static_cast<uint32_t>(word << (zeros & 63) >> (63 - parameter));
          next[i] = static_cast<int32_t>((zeros - 1) * unit + one_and_rest);
          word = word << (parameter + 1) << (zeros & 63);
          held -= zeros;
        }
        if (held >= 0) [[likely]] {
          word_ = word;
          held_ = held;
          next += kCodesPerWord;
          continue;
        }
      }
      const uint64_t quotient = read_unary();
      const uint64_t value = quotient << parameter | read(parameter);
      if (value > INT32_MAX) return false;
      *next++ = static_cast<int32_t>(value);
    }
    return true;
  }

  ByteView data_;
  size_t next_byte_ = 0;
  uint64_t word_ = 0;  // the next bits, from the top
  int held_ = 0;       // how many of them count
};

}  // namespace avdec
