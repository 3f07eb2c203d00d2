// What becomes of packets that a container describes otherwise than its first header does.
#pragma once

#include "ffmpeg/handles.h"

namespace avdec {

// Whether a decoder that was opened for `first` decodes them rightly, once it has their extradata.
bool can_follow(const AVCodecParameters& first, const AVCodecParameters& later);

// Whether the decoder has to be given that extradata.
bool needs_announcing(const AVCodecParameters& before, const AVCodecParameters& later);

void announce(AVPacket& packet, ByteView extradata);

// The packet keeps its place and time, and counts as damaged.
void make_undecodable(AVPacket& packet);

}  // namespace avdec
