// Repairs the frames of an AAC decoder whose configuration has channels that a packet lacks.
#pragma once

#include "ffmpeg/handles.h"

namespace avdec {

// Clips that were joined without encoding share the first one's configuration. FFmpeg then leaves
// the missing channels as it found them in a recycled buffer.

// A `get_buffer2` that marks each channel, so that one that stays unwritten shows.
int get_marked_buffer(AVCodecContext* context, AVFrame* frame, int flags);

// FFmpeg 9.1 fills the missing channels with silence, which wipes the marks.
class MarkRestorer {
 public:
  // Takes every frame in order, with its packet and the configuration that it was decoded under.
  void restore(AVFrame& frame, const AVPacket& packet, const AVCodecParameters& codec);

 private:
  bool is_mono(const AVPacket& packet, const AVCodecParameters& codec);

  Owned<AVCodecContext> mono_decoder_;  // which rejects a packet with more channels
  Bytes mono_configuration_;
  bool has_met_pair_ = false;
  bool follows_mono_ = false;
};

// A frame with one coded channel becomes mono; in any other the missing channels become silent.
// Returns the number of coded channels.
int repair_uncoded_channels(AVFrame& frame);

}  // namespace avdec
