// The three ways to a VideoIndex.
#pragma once

#include "index/video_index.h"

namespace avdec {

// The cheapest index that can be trusted, of `lowest_tier` or dearer. Nothing is read past
// `most_frames`, and such an index serves only to tell when the stream starts.
VideoIndex build_video_index(Container& container, const StreamHeader& header,
                             IndexTier lowest_tier, size_t most_frames);

// These two give nothing where they cannot tell what a start-to-end decode would yield.
std::optional<VideoIndex> index_from_table(Container& container, const StreamHeader& header,
                                           size_t most_frames);
std::optional<VideoIndex> index_from_scan(Container& container, const StreamHeader& header,
                                          size_t most_frames);
VideoIndex index_from_decode(Container& container, const StreamHeader& header, size_t most_frames);

// The checks of a table that reach past its first packets. Notes in `index` which have been made.
bool confirm_table(Input& input, const StreamHeader& header, VideoIndex& index);

}  // namespace avdec
