// The metadata with which a FLAC file begins (RFC 9639, section 8).
#pragma once

#include <optional>

#include "io/input.h"

namespace avdec {

constexpr int kStreamInfoBytes = 34;

struct FlacStreamInfo {
  int longest_block;        // in samples
  int largest_frame_bytes;  // 0 if unknown
  int sample_rate;
  int channels;
  int bits;
  int64_t total_samples;  // 0 if unknown
};

// `block` has kStreamInfoBytes.
FlacStreamInfo parse_stream_info(ByteView block);

struct FlacLayout {
  Bytes stream_info;
  int64_t frames_position;
  bool is_plain;  // it has no tag, picture or speaker layout for FFmpeg's demuxer to tell of
};

// An ID3v2 tag may come first.
std::optional<FlacLayout> read_flac_header(Input& input);

}  // namespace avdec
