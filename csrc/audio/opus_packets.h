// The framing of Opus packets (RFC 6716, section 3 and appendix B; RFC 7845, section 5.1.1).
#pragma once

#include <optional>

#include "base/bytes.h"

namespace avdec {

// The samples that a packet codes, which its decoder may give out a little later.
std::optional<int> opus_packet_length(ByteView packet);

// Surround sound has several streams in each packet, and only the header says how many.
class OpusStreams {
 public:
  explicit OpusStreams(ByteView header);

  // Nothing if the packet cannot have more streams or channels than the header says. Otherwise
  // the bytes that show it, which about one sound packet in ten has by chance.
  std::optional<ByteView> sign_of_more(ByteView packet) const;

 private:
  int stream_count_ = 1;
  int stereo_count_ = 1;
};

}  // namespace avdec
