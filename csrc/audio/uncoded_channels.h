// Repairs the frames of an AAC decoder whose configuration has channels that a packet lacks.
#pragma once

#include "ffmpeg/handles.h"

namespace avdec {

// Clips that were joined without encoding share the first one's configuration. FFmpeg then leaves
// the missing channels as it found them in a recycled buffer.

// A `get_buffer2` that marks each channel, so that one that stays unwritten shows.
int get_marked_buffer(AVCodecContext* context, AVFrame* frame, int flags);

// A frame with one coded channel becomes mono; in any other the missing channels become silent.
// Returns the number of coded channels.
int repair_uncoded_channels(AVFrame& frame);

}  // namespace avdec
