// A FLAC file, whose frames carry their own positions and so need no index.
#pragma once

#include "audio/sample_source.h"
#include "demux/container.h"

namespace avdec {

// Null for any other stream, and where the frames' numbers do not run from 0 to the header's total.
std::unique_ptr<SampleSource> open_flac_source(Container& container, const StreamHeader& header);

}  // namespace avdec
