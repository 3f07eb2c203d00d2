// Reads a range of a span at another rate.
#pragma once

#include <functional>

#include "audio/sample_writer.h"
#include "base/watch.h"

namespace avdec {

enum class ResamplerKind { kDefault, kHigh };

// As SampleSource::read.
using ReadSamples = std::function<void(int64_t first, int64_t count, SampleSink& sink)>;

// Fills `writer` with the resampled span from its sample `first`. The values are the same, bit for
// bit, whichever range they are part of.
void read_resampled(const ReadSamples& read, const AudioSpan& span, int64_t first, int sample_rate,
                    ResamplerKind kind, Watch& watch, SampleWriter& writer);

}  // namespace avdec
