// The three ways to a VideoIndex.
#pragma once

#include "index/video_index.h"

namespace avdec {

struct IndexRequest {
  IndexTier lowest_tier = IndexTier::kTable;
  // Nothing is read past so many, and such an index serves only to tell when the stream starts.
  size_t most_frames = SIZE_MAX;
  bool has_checked_joins = false;  // an earlier index of this very file has
};

// The cheapest index that can be trusted.
VideoIndex build_video_index(Container& container, const StreamHeader& header,
                             IndexRequest request);

// These two give nothing where they cannot tell what a start-to-end decode would yield.
std::optional<VideoIndex> index_from_table(Container& container, const StreamHeader& header,
                                           IndexRequest request);
std::optional<VideoIndex> index_from_scan(Container& container, const StreamHeader& header,
                                          size_t most_frames);
VideoIndex index_from_decode(Container& container, const StreamHeader& header, size_t most_frames);

// The checks of a table that reach past its first packets. Notes in `index` which have been made.
bool confirm_table(Input& input, const StreamHeader& header, VideoIndex& index);

}  // namespace avdec
