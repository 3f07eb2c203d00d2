// PCM in a WAV file, where a sample's position is a product.
#pragma once

#include "audio/sample_source.h"
#include "demux/container.h"

namespace avdec {

// Null for any other stream.
std::unique_ptr<SampleSource> open_wav_source(Container& container, const StreamHeader& header);

}  // namespace avdec
