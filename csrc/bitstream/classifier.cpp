#include "bitstream/classifier.h"

#include <algorithm>

#include "base/hash.h"

namespace avdec {

int PacketFacts::shown_frames() const {
  return static_cast<int>(std::ranges::count(pictures, true, &CodedPicture::is_shown));
}

bool PacketFacts::is_reference() const {
  return std::ranges::any_of(pictures, &CodedPicture::writes);
}

uint64_t sequence_key_of(ByteView header) {
  while (!header.empty() && header.back() == 0) header = header.first(header.size() - 1);
  Hash hash;
  hash.add(header);
  return hash.value() | uint64_t{1} << 63;
}

}  // namespace avdec
