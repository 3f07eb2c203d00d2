// An ordinary MP3 file, indexed from its frames' headers without FFmpeg's demuxer.
#pragma once

#include "audio/sample_source.h"
#include "demux/container.h"

namespace avdec {

// Null for any other file.
std::unique_ptr<SampleSource> open_mp3_source(Container& container, const StreamHeader& header);

}  // namespace avdec
