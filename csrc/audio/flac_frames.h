// The headers of FLAC frames (RFC 9639, section 9.1).
#pragma once

#include <optional>

#include "demux/flac_header.h"

namespace avdec {

constexpr size_t kLongestFlacHeader = 16;

struct FlacFrameHeader {
  int64_t number;  // of the first sample if `counts_samples`, else of the frame
  bool counts_samples;
  int length;
  uint32_t format;   // equal for frames of the same rate, channels and depth
  int sample_rate;   // 0 for the stream's
  int bits;          // 0 for the stream's
  int channel_code;  // one less than the channels, or from 8 a way to store two
  int bytes;
};

// Nothing unless `data` starts with a valid header, checksum included.
std::optional<FlacFrameHeader> parse_flac_frame_header(ByteView data);

// Whether the frame has the stream's rate, channels and depth, and is no longer than it allows.
bool is_described_by(const FlacFrameHeader& frame, const FlacStreamInfo& stream);

// Where each of several files begins that were joined end to end. Reads them all.
std::vector<int64_t> find_flac_streams(Input& input);

// A STREAMINFO block that admits the frame's length and bit depth.
Bytes stream_info_for(const FlacFrameHeader& frame, ByteView stream_info);

}  // namespace avdec
