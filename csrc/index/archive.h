// Stores index values as bytes, and reads back bytes that may have been tampered with.
#pragma once

#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"

namespace avdec {

// Integers are zigzag varints; a column holds the differences between neighbours.
class ArchiveWriter {
 public:
  void integer(int64_t value) {
    uint64_t rest = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
    for (; rest >= 0x80; rest >>= 7) data_.push_back(static_cast<uint8_t>(rest) | 0x80);
    data_.push_back(static_cast<uint8_t>(rest));
  }

  void bytes(ByteView value) {
    integer(std::ssize(value));
    data_.insert(data_.end(), value.begin(), value.end());
  }

  template <typename Row, typename Value>
  void column(const std::vector<Row>& rows, Value Row::* member) {
    uint64_t previous = 0;
    for (const Row& row : rows) {
      const auto value = static_cast<uint64_t>(row.*member);
      integer(static_cast<int64_t>(value - previous));
      previous = value;
    }
  }

  Bytes finish() { return std::move(data_); }

 private:
  Bytes data_;
};

// Throws kArgument where the bytes are not what a writer made.
class ArchiveReader {
 public:
  explicit ArchiveReader(ByteView data) : data_(data) {}

  static void require(bool holds) {
    if (!holds) [[unlikely]]
      fail();
  }

  int64_t integer() {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      require(!data_.empty() && shift < 64);
      const uint8_t byte = data_.front();
      data_ = data_.subspan(1);
      value |= uint64_t{byte & 0x7fu} << shift;
      if (byte < 0x80) return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1)));
    }
  }

  int64_t integer(int64_t lowest, int64_t highest) {
    const int64_t value = integer();
    require(value >= lowest && value <= highest);
    return value;
  }

  // A number of items that each take at least one of the remaining bytes.
  size_t count() {
    const int64_t value = integer();
    require(value >= 0 && value <= std::ssize(data_));
    return value;
  }

  Bytes bytes() {
    const size_t size = count();
    const ByteView value = data_.first(size);
    data_ = data_.subspan(size);
    return {value.begin(), value.end()};
  }

  template <typename Row, typename Value>
  void column(std::vector<Row>& rows, Value Row::* member) {
    ArchiveReader local = *this;  // stays in registers, since no row can alias it
    uint64_t value = 0;
    for (Row& row : rows) {
      value += static_cast<uint64_t>(local.integer());
      row.*member = static_cast<Value>(value);
    }
    *this = local;
  }

  void finish() const { require(data_.empty()); }

 private:
  [[noreturn, gnu::noinline]] static void fail() {
    throw Error(ErrorKind::kArgument, "the stored index is corrupt");
  }

  ByteView data_;
};

}  // namespace avdec
