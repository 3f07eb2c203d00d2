// The headers of MPEG audio frames of layer III (ISO/IEC 11172-3 and 13818-3, 2.4.1).
#pragma once

#include <optional>

#include "base/bytes.h"

namespace avdec {

struct Mp3Frame {
  int sample_rate;
  int channels;
  int length;  // in samples
  int bit_rate;
  int bytes;
  bool has_checksum;

  int side_info_bytes() const {
    return length == 1152 ? (channels == 1 ? 17 : 32) : (channels == 1 ? 9 : 17);
  }
  bool has_format_of(const Mp3Frame& other) const {
    return sample_rate == other.sample_rate && channels == other.channels;
  }
};

constexpr int kMp3HeaderBytes = 4;
constexpr int kLargestMp3FrameBytes = 1441;

// Nothing for the other layers, and for a free bit rate.
std::optional<Mp3Frame> parse_mp3_frame(ByteView data);

// Whether FFmpeg's decoder accepts the frame, all of which is in `data`.
bool has_valid_side_info(const Mp3Frame& frame, ByteView data);

}  // namespace avdec
