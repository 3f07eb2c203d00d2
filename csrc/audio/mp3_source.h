// An ordinary MP3 file, indexed from its frames' headers without FFmpeg's demuxer.
#pragma once

#include "audio/sample_source.h"
#include "demux/container.h"

namespace avdec {

// Null for any other file.
std::unique_ptr<SampleSource> open_mp3_source(Container& container, const StreamHeader& header);

// The index that a scan of such a file gives. Null unless each frame leads to the next in one
// format, to the end.
std::shared_ptr<const AudioIndex> index_mp3(Container& container, const StreamHeader& header);

}  // namespace avdec
