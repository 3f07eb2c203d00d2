// Picks the cheapest source of a stream's samples.
#pragma once

#include "audio/sample_source.h"
#include "demux/container.h"

namespace avdec {

// `index` is null, or fits the stream.
std::unique_ptr<SampleSource> open_sample_source(Container& container, const StreamHeader& header,
                                                 std::shared_ptr<const AudioIndex> index);

}  // namespace avdec
