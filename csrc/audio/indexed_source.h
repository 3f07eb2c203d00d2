// Any audio stream, read by way of an index of its packets.
#pragma once

#include "audio/audio_index.h"

namespace avdec {

// Lets a range overlap the one before it without a new decode from the start: 11 s of stereo.
constexpr int64_t kHistoryValues = 1 << 20;

// `index` is null, or what an earlier source of this stream has built.
std::unique_ptr<SampleSource> open_indexed_source(Container& container, const StreamHeader& header,
                                                  std::shared_ptr<const AudioIndex> index);

}  // namespace avdec
