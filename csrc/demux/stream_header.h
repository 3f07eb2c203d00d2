// What the header says about a stream.
#pragma once

#include <string>

#include "demux/long_track.h"
#include "ffmpeg/handles.h"

namespace avdec {

// Timestamps may be AV_NOPTS_VALUE.
struct StreamHeader {
  int stream_index;
  Owned<AVCodecParameters> codec;
  AVRational time_base;
  AVRational frame_rate;  // the average; 0 where unknown. See Container::complete_frame_rates().
  AVRational base_frame_rate;  // FFmpeg's guess at the rate that all timestamps fit
  AVRational pixel_aspect;
  int64_t start_pts;
  int64_t duration_ticks;  // for some formats only FFmpeg's estimate
  int64_t frame_count;     // 0 where the header gives none
  bool is_cover_art;
  bool is_best;            // FFmpeg's choice within its kind
  bool is_default;         // the file marks it as the one to play
  bool has_known_packets;  // false where only reading can tell
  std::string obstacle;    // why it cannot be decoded, if the header tells
  std::string language;
  const Mp4Track* mp4_track;         // null outside MP4, and in a fragmented one
  const Mp4Track* fragmented_track;  // null outside a fragmented MP4
  const LongTrack* long_track;       // null unless the stream is one
};

}  // namespace avdec
