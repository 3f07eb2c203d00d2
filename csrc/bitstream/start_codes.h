// Splits the streams of MPEG-1, 2 and 4, H.264 and HEVC at their 00 00 01 markers.
#pragma once

#include <cstring>

#include "base/bytes.h"

namespace avdec {

// The offset just past the first marker that begins at or after `from`; the size if there is none.
inline size_t after_start_code(ByteView data, size_t from) {
  for (size_t at = from + 2; at < data.size(); ++at) {
    const void* one = std::memchr(&data[at], 1, data.size() - at);
    if (!one) break;
    at = static_cast<const uint8_t*>(one) - data.data();
    if (data[at - 1] == 0 && data[at - 2] == 0) return at + 1;
  }
  return data.size();
}

// What lies between the markers. No unit is empty.
inline std::vector<ByteView> split_at_start_codes(ByteView data) {
  std::vector<ByteView> units;
  for (size_t begin = after_start_code(data, 0); begin < data.size();) {
    const size_t next = after_start_code(data, begin);
    const size_t end = next < data.size() ? next - 3 : next;
    if (end > begin) units.push_back(data.subspan(begin, end - begin));
    begin = next;
  }
  return units;
}

inline void append_with_start_code(Bytes& target, ByteView unit) {
  for (const uint8_t byte : {0, 0, 1}) target.push_back(byte);
  target.insert(target.end(), unit.begin(), unit.end());
}

}  // namespace avdec
