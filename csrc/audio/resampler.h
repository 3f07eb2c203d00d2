// Reads a range of a span at another rate, as FFmpeg does.
#pragma once

#include <functional>

#include "audio/sample_writer.h"
#include "base/watch.h"

namespace avdec {

// As SampleSource::read.
using ReadSamples = std::function<void(int64_t first, int64_t count, SampleSink& sink)>;

// The rate may fall only so far that the filter stays of a sensible size.
void check_reduction(int from_rate, int to_rate);

// Fills `writer` with the resampled span from its sample `first`. The values are the same, bit for
// bit, whichever range they are part of.
void read_resampled(const ReadSamples& read, const AudioSpan& span, int64_t first, int sample_rate,
                    Watch& watch, SampleWriter& writer);

}  // namespace avdec
