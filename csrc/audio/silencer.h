// Reads a source with silence in the place of its damaged samples.
#pragma once

#include <utility>
#include <vector>

#include "audio/sample_source.h"

namespace avdec {

// Each is a first sample and an end.
using SampleRanges = std::vector<std::pair<int64_t, int64_t>>;

// As SampleSource::read. Returns the ranges that are silence, in order and apart from each other.
SampleRanges read_silencing(SampleSource& source, int64_t first, int64_t count, bool precise,
                            SampleSink& sink);

}  // namespace avdec
