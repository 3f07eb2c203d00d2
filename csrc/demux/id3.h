// The ID3v2 tag that taggers put in front of a file.
#pragma once

#include "base/bytes.h"

namespace avdec {

constexpr int64_t kId3HeaderBytes = 10;

// ID3v2.4, 3.1: the size has seven bits in each byte, and leaves out the header and any footer.
// 0 unless `head` starts with a tag.
inline int64_t id3_bytes(ByteView head) {
  if (head.size() < kId3HeaderBytes || !has_text(head, 0, "ID3")) return 0;
  int64_t size = 0;
  for (const uint8_t byte : head.subspan(6, 4)) size = size << 7 | (byte & 0x7f);
  return size + kId3HeaderBytes * (head[5] & 0x10 ? 2 : 1);
}

}  // namespace avdec
