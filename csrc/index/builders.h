// The three ways to a VideoIndex.
#pragma once

#include "bitstream/classifier.h"
#include "index/video_index.h"

namespace avdec {

// The cheapest index that can be trusted, of `lowest_tier` or dearer.
VideoIndex build_video_index(Container& container, const StreamHeader& header,
                             IndexTier lowest_tier);

// These two give nothing where they cannot tell what a start-to-end decode would yield.
std::optional<VideoIndex> index_from_table(Container& container, const StreamHeader& header);
std::optional<VideoIndex> index_from_scan(Container& container, const StreamHeader& header);
VideoIndex index_from_decode(Container& container, const StreamHeader& header);

// Configured with the stream's extradata. Null for a codec that has none.
std::unique_ptr<Classifier> classifier_for(const StreamHeader& header);

}  // namespace avdec
