// The start of an ordinary MP3 file, read as FFmpeg's mp3_read_header() reads it.
#pragma once

#include "demux/mp3_frames.h"
#include "io/input.h"

namespace avdec {

struct Mp3Layout {
  Mp3Frame first_frame;
  int64_t frames_position;
  int64_t stated_frames = 0;  // by a Xing or Info frame; 0 without one
  int64_t bit_rate = 0;

  // As LAME's tag has them: the samples that the encoder added at each end, and those by which
  // the decoder delays them all.
  int priming = 0;
  int padding = 0;
  int decoder_delay = 0;
};

// Nothing if there is cover art, junk, another kind of header or anything else that FFmpeg's
// demuxer has to judge.
std::optional<Mp3Layout> read_mp3_header(Input& input);

}  // namespace avdec
