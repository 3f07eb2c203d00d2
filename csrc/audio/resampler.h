// Reads a range of a span at another rate.
#pragma once

#include "audio/sample_writer.h"
#include "base/watch.h"

namespace avdec {

// Fills `writer` with the resampled span from its sample `first`. The values are the same, bit for
// bit, whichever range they are part of.
void read_resampled(SampleSource& source, const AudioSpan& span, int64_t first, int sample_rate,
                    bool precise, Watch& watch, SampleWriter& writer);

}  // namespace avdec
