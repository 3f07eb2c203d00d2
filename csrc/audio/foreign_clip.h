// A clip that was copied in under another clip's description, and cannot be decoded with it.
#pragma once

#include <cstdint>

namespace avdec {

struct ForeignClip {
  int64_t first_packet;
  int64_t end_packet;
  double seconds = 0;  // that it lasts; 0 where only its timestamps can tell
};

}  // namespace avdec
