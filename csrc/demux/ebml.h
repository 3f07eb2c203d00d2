// The elements that Matroska is made of (RFC 8794). Safe on any bytes.
#pragma once

#include <bit>
#include <optional>

#include "base/bytes.h"

namespace avdec::ebml {

constexpr size_t kLongestHeaderBytes = 12;
constexpr uint32_t kFileHeader = 0x1a45dfa3, kSegment = 0x18538067, kCluster = 0x1f43b675;

// A number whose first byte tells its length.
struct Varint {
  uint64_t value;
  int bytes;
};

inline std::optional<Varint> parse_varint(ByteView data) {
  if (data.empty() || data[0] == 0) return std::nullopt;
  const int bytes = std::countl_zero(data[0]) + 1;
  if (bytes > std::ssize(data)) return std::nullopt;
  return Varint{big_endian(data.data(), bytes) ^ uint64_t{1} << 7 * bytes, bytes};
}

struct Element {
  uint32_t id;
  int64_t start;  // of the content
  int64_t end;
  bool is_open_ended;  // a live stream's: it lasts until an element of its own level

  int64_t size() const { return end - start; }
};

// `data` begins at `position`. Nothing if the element runs past `parent_end`.
inline std::optional<Element> parse_element(ByteView data, int64_t position, int64_t parent_end) {
  const std::optional<Varint> id = parse_varint(data);
  if (!id || id->bytes > 4) return std::nullopt;
  const std::optional<Varint> size = parse_varint(data.subspan(id->bytes));
  if (!size) return std::nullopt;
  const int64_t start = position + id->bytes + size->bytes;
  const bool is_open_ended = size->value + 1 == uint64_t{1} << 7 * size->bytes;
  const int64_t end = is_open_ended ? parent_end : start + static_cast<int64_t>(size->value);
  if (start > parent_end || end > parent_end) return std::nullopt;
  return Element{static_cast<uint32_t>(big_endian(data.data(), id->bytes)), start, end,
                 is_open_ended};
}

}  // namespace avdec::ebml
