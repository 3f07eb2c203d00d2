// The headers of a FLAC file and of its frames (RFC 9639, sections 8 and 9.1).
#pragma once

#include <optional>

#include "io/input.h"

namespace avdec {

constexpr size_t kLongestFlacHeader = 16;

struct FlacFrameHeader {
  int64_t number;  // of the first sample if `counts_samples`, else of the frame
  bool counts_samples;
  int length;
  uint32_t format;  // equal for frames of the same rate, channels and depth
};

// Nothing unless `data` starts with a valid header, checksum included.
std::optional<FlacFrameHeader> parse_flac_frame_header(ByteView data);

// Where the frames begin, behind an optional ID3v2 tag and the metadata blocks.
std::optional<int64_t> find_first_flac_frame(Input& input);

// Where each of several files begins that were joined end to end. Reads them all.
std::vector<int64_t> find_flac_streams(Input& input);

constexpr int kStreamInfoBytes = 34;

// A STREAMINFO block that admits the frame's length and bit depth.
Bytes stream_info_for(const FlacFrameHeader& frame, ByteView stream_info);

}  // namespace avdec
