// Reads a range of a span at another rate, through a filter that lets no alias back.
#pragma once

#include "audio/resampler.h"

namespace avdec {

// As read_resampled. There is silence before and after the span.
void read_finely_resampled(const ReadSamples& read, const AudioSpan& span, int64_t first,
                           int sample_rate, Watch& watch, SampleWriter& writer);

}  // namespace avdec
