// The sample descriptions of an MP4's audio track (ISO/IEC 14496-12, 8.5.2 and 12.2.3).
#pragma once

#include "demux/container.h"

namespace avdec {

// Throws kDamagedMedia if the track changes its codec, since FFmpeg's demuxer drops those samples.
void check_descriptions(const StreamHeader& header);

// Whether the stream is an MP4 track with more than one.
bool has_several_descriptions(const StreamHeader& header);

}  // namespace avdec
