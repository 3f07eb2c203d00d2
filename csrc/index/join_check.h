// Looks for joins in the parts of an MP4 that no request may ever read.
//
// A join can bring new parameter sets, or change the count of frames, and either spoils every frame
// after it. Only H.264 and HEVC carry such things past a keyframe. In AV1 and VP9 a join can at
// most leave a sample that holds no frame.
#pragma once

#include "index/video_index.h"

namespace avdec {

// Whether an index from a sample table has yet to be checked, and the reads are affordable.
bool awaits_join_check(const Input& input, const StreamHeader& header, const VideoIndex& index);

bool has_no_joins(Input& input, const StreamHeader& header, const VideoIndex& index);

}  // namespace avdec
