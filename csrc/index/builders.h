// The three ways to a VideoIndex.
#pragma once

#include "bitstream/classifier.h"
#include "index/video_index.h"

namespace avdec {

// The cheapest index that can be trusted, of `lowest_tier` or dearer. A scan or a decode stops
// after `most_frames`, and its index then serves only to tell when the stream starts.
VideoIndex build_video_index(Container& container, const StreamHeader& header,
                             IndexTier lowest_tier, size_t most_frames);

// These two give nothing where they cannot tell what a start-to-end decode would yield.
std::optional<VideoIndex> index_from_table(Container& container, const StreamHeader& header);
std::optional<VideoIndex> index_from_scan(Container& container, const StreamHeader& header,
                                          size_t most_frames);
VideoIndex index_from_decode(Container& container, const StreamHeader& header, size_t most_frames);

// Configured with the stream's extradata. Null for a codec that has none.
std::unique_ptr<Classifier> classifier_for(const StreamHeader& header);

}  // namespace avdec
