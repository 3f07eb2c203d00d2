// The operations that give each level of a channel a new one, as tables.
#pragma once

#include "augment/kernels.h"

namespace avdec {

ToneTable inverting_table(int lowest_inverted);
ToneTable posterizing_table(int kept_bits);
ToneTable shadow_lifting_table(int added_levels);

// Multiplies each level's distance from `base` by `factor`.
ToneTable blending_table(int base, float factor);

// Takes the plane's lowest level to black and its highest to white.
ToneTable stretching_table(const PlaneSummary& plane);

// Spreads the plane's values evenly over the levels.
ToneTable equalizing_table(const uint8_t* plane, int count);

ToneTable chained(const ToneTable& first, const ToneTable& second);

}  // namespace avdec
