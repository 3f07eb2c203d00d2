// Views of bytes, and the integers stored in them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace avdec {

using Bytes = std::vector<uint8_t>;
using ByteView = std::span<const uint8_t>;

inline ByteView at_most(ByteView data, size_t count) {
  return data.first(count < data.size() ? count : data.size());
}

// The caller has checked that `count` bytes are there.
inline uint64_t big_endian(const uint8_t* data, int count) {
  // Compilers make one load of this form, and not of the loop.
  if (count == 4) return uint32_t{data[0]} << 24 | data[1] << 16 | data[2] << 8 | data[3];
  uint64_t value = 0;
  for (int i = 0; i < count; ++i) value = value << 8 | data[i];
  return value;
}

inline uint64_t little_endian(const uint8_t* data, int count) {
  uint64_t value = 0;
  for (int i = count - 1; i >= 0; --i) value = value << 8 | data[i];
  return value;
}

inline bool has_text(ByteView data, size_t offset, std::string_view text) {
  return data.size() >= offset + text.size() &&
         std::string_view(reinterpret_cast<const char*>(data.data()) + offset, text.size()) == text;
}

}  // namespace avdec
