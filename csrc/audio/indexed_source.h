// Any audio stream, read by way of an index of its packets.
#pragma once

#include "audio/audio_index.h"

namespace avdec {

// `index` is null, or what an earlier source of this stream has built.
std::unique_ptr<SampleSource> open_indexed_source(Container& container, const StreamHeader& header,
                                                  std::shared_ptr<const AudioIndex> index);

}  // namespace avdec
