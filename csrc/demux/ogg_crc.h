// The checksum of Ogg's pages (RFC 3533, section 6).
#pragma once

#include <vector>

#include "base/bytes.h"

namespace avdec {

// Takes two pieces that follow each other, each a whole number of blocks.
using OggCrcRoutine = uint32_t (*)(ByteView front, ByteView rest);
constexpr size_t kOggCrcBlockBytes = 128;

// Those that this processor can run, the fastest first and the portable one last.
std::vector<OggCrcRoutine> ogg_crc_routines();

// `page` has at least a whole header.
bool has_right_ogg_crc(ByteView page);

}  // namespace avdec
