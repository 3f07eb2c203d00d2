// The framing of Opus packets (RFC 6716, section 3 and appendix B; RFC 7845, section 5.1.1).
#pragma once

#include <optional>

#include "base/bytes.h"

namespace avdec {

constexpr size_t kLargestOpusFrameBytes = 1275;

// In samples, by a packet's first byte.
inline int opus_frame_length(uint8_t first_byte) {
  static constexpr int16_t kLengths[] = {480, 960, 1920, 2880, 480, 960, 1920, 2880,
                                         480, 960, 1920, 2880,  // SILK
                                         480, 960, 480,  960,   // hybrid
                                         120, 240, 480,  960,  120, 240, 480,  960,
                                         120, 240, 480,  960,  120, 240, 480,  960};  // CELT
  return kLengths[first_byte >> 3];
}

// The samples that a packet codes, which its decoder may give out a little later.
std::optional<int> opus_packet_length(ByteView packet);

// Whether the packet's first stream is coded without SILK, and is not one that was left out.
inline bool is_celt(ByteView packet) {
  return packet.size() > 2 && packet[0] >> 3 >= 16;
}

// Surround sound has several streams in each packet, and only the header says how many.
class OpusStreams {
 public:
  explicit OpusStreams(ByteView header);

  bool is_one() const { return stream_count_ == 1; }

  // As opus_packet_length(), but 0 unless the sizes of the first stream's frames are sound. Where
  // FFmpeg parses the packets, it drops such a one.
  int length_if_sound(ByteView packet) const {
    const bool is_one_frame = stream_count_ == 1 && (packet[0] & 3) == 0;
    if (!is_one_frame) return length_of_any(packet, stream_count_ > 1);
    return packet.size() - 1 <= kLargestOpusFrameBytes ? opus_frame_length(packet[0]) : 0;
  }

  // Nothing if the packet cannot have more streams or channels than the header says. Otherwise
  // the bytes that show it, which about one sound packet in ten has by chance.
  std::optional<ByteView> sign_of_more(ByteView packet) const;

 private:
  static int length_of_any(ByteView packet, bool is_delimited);

  int stream_count_ = 1;
  int stereo_count_ = 1;
};

}  // namespace avdec
