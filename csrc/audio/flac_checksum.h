// The CRC-16 that ends a FLAC frame (RFC 9639, section 9.3).
#pragma once

#include "base/bytes.h"

namespace avdec {

// `frame` includes the checksum.
bool passes_flac_checksum(ByteView frame);

}  // namespace avdec
