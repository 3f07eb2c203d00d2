#include "augment/tone_curves.h"

#include <algorithm>

namespace avdec {
namespace {

using Histogram = std::array<int, 256>;

// Calls `curve` for each level from the lowest up.
template <typename Curve>
ToneTable table_of(Curve curve) {
  ToneTable table;
  for (int level = 0; level < 256; ++level) {
    table[level] = static_cast<uint8_t>(std::clamp<int>(curve(level), 0, 255));
  }
  return table;
}

ToneTable unchanging_table() {
  return table_of([](int level) { return level; });
}

Histogram histogram_of(const uint8_t* values, int count) {
  // Neighbours are often equal, and with one counter each would wait for the last.
  constexpr int kParts = 8;
  Histogram parts[kParts] = {}, whole = {};
  int i = 0;
  for (; i + kParts <= count; i += kParts) {
    for (int part = 0; part < kParts; ++part) ++parts[part][values[i + part]];
  }
  for (; i < count; ++i) ++whole[values[i]];
  for (const Histogram& part : parts) {
    for (int level = 0; level < 256; ++level) whole[level] += part[level];
  }
  return whole;
}

}  // namespace

ToneTable inverting_table(int lowest_inverted) {
  return table_of([=](int level) { return level < lowest_inverted ? level : 255 - level; });
}

ToneTable posterizing_table(int kept_bits) {
  const int mask = 0xff00 >> std::clamp(kept_bits, 0, 8);
  return table_of([=](int level) { return level & mask; });
}

ToneTable shadow_lifting_table(int added_levels) {
  return table_of([=](int level) { return level < 128 ? level + added_levels : level; });
}

ToneTable blending_table(int base, float factor) {
  return table_of([=](int level) { return blended(level, base, factor); });
}

ToneTable stretching_table(const PlaneSummary& plane) {
  if (plane.lowest >= plane.highest) return unchanging_table();
  // Two products, since their rounding decides some levels in Pillow.
  const double gain = 255.0 / (plane.highest - plane.lowest);
  return table_of([&](int level) { return static_cast<int>(level * gain - plane.lowest * gain); });
}

ToneTable equalizing_table(const uint8_t* plane, int count) {
  const Histogram histogram = histogram_of(plane, count);
  int highest = 255;
  while (highest > 0 && histogram[highest] == 0) --highest;
  const int values_per_level = (count - histogram[highest]) / 255;
  if (values_per_level == 0) return unchanging_table();
  int darker_count = 0;
  return table_of([&](int level) {
    const int rank = (darker_count + values_per_level / 2) / values_per_level;
    darker_count += histogram[level];
    return rank;
  });
}

ToneTable chained(const ToneTable& first, const ToneTable& second) {
  return table_of([&](int level) { return second[first[level]]; });
}

}  // namespace avdec
