// Puts right what an earlier release got wrong in the indexes that it stored.
#pragma once

#include <optional>

#include "index/video_index.h"

namespace avdec {

// Nothing if `index` can be believed as it is. One from a remote file may still lack its checks.
std::optional<VideoIndex> upgrade_video_index(Container& container, const StreamHeader& header,
                                              const VideoIndex& index);

}  // namespace avdec
