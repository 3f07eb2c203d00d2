// Walks the boxes of an MP4 in memory (ISO/IEC 14496-12, 4.2). Safe on any bytes.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "io/file_view.h"

namespace avdec::mp4 {

constexpr size_t kLongestBoxHeader = 16;

struct BoxHeader {
  std::string_view type;
  uint64_t header_bytes;
  uint64_t total_bytes;  // cut to what is there
};

inline std::optional<BoxHeader> parse_header(ByteView data, uint64_t available) {
  if (data.size() < 8) return std::nullopt;
  BoxHeader box{{reinterpret_cast<const char*>(&data[4]), 4}, 8, big_endian(&data[0], 4)};
  if (box.total_bytes == 1) {
    if (data.size() < kLongestBoxHeader) return std::nullopt;
    box.header_bytes = kLongestBoxHeader;
    box.total_bytes = big_endian(&data[8], 8);
  } else if (box.total_bytes == 0) {
    box.total_bytes = available;
  }
  box.total_bytes = std::min(box.total_bytes, available);
  if (box.total_bytes < box.header_bytes) return std::nullopt;
  return box;
}

template <typename Visit>
void for_each_box(ByteView data, Visit visit) {
  while (const std::optional<BoxHeader> box = parse_header(data, data.size())) {
    visit(box->type, data.subspan(box->header_bytes, box->total_bytes - box->header_bytes));
    data = data.subspan(box->total_bytes);
  }
}

inline ByteView child(ByteView data, std::string_view wanted) {
  ByteView found;
  for_each_box(data, [&](std::string_view type, ByteView content) {
    if (type == wanted) found = content;
  });
  return found;
}

// Zero beyond the end of the box.
inline uint64_t field(ByteView box, size_t offset, int bytes = 4) {
  return offset + bytes <= box.size() ? big_endian(&box[offset], bytes) : 0;
}

// False where a size is zero or runs past the end, as after damage.
inline bool has_only_whole_boxes(ByteView data) {
  while (field(data, 0) >= 8 && field(data, 0) <= data.size()) data = data.subspan(field(data, 0));
  return data.empty();
}

// Of an `mvhd` or `mdhd` box.
inline uint64_t time_scale_of(ByteView header) {
  return field(header, field(header, 0, 1) == 1 ? 20 : 12);
}

inline void append_field(Bytes& box, uint64_t value, int bytes = 4) {
  for (int i = bytes - 1; i >= 0; --i) box.push_back(value >> 8 * i & 0xff);
}

inline Bytes header_bytes_of(std::string_view type, uint64_t total_bytes) {
  Bytes header;
  append_field(header, total_bytes > UINT32_MAX ? 1 : total_bytes);
  for (const char letter : type) header.push_back(letter);
  if (total_bytes > UINT32_MAX) append_field(header, total_bytes, 8);
  return header;
}

// Makes padding of the box whose type lies there.
inline Patch free_type_at(int64_t position) {
  return {position, {'f', 'r', 'e', 'e'}};
}

// A box of version, flags, a count and equal entries.
struct Table {
  Table(ByteView content, size_t bytes_per_entry) : box(content), entry_bytes(bytes_per_entry) {
    if (box.size() >= 8) count = std::min<size_t>(field(box, 4), (box.size() - 8) / entry_bytes);
  }
  uint64_t get(size_t entry, size_t offset, int bytes = 4) const {
    return big_endian(&box[8 + entry * entry_bytes + offset], bytes);
  }

  ByteView box;
  size_t entry_bytes;
  size_t count = 0;
};

}  // namespace avdec::mp4
