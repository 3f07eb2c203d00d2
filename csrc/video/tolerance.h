// Trades wanted frames for cheaper ones nearby.
#pragma once

#include <span>
#include <vector>

#include "index/video_index.h"

namespace avdec {

// A wanted frame, and the frames from `lowest` to `highest` that may stand in for it.
struct Leeway {
  int32_t frame_index;
  int32_t lowest;
  int32_t highest;
};

// The rising frames, one for each leeway, that take the fewest packets to decode; among those, the
// nearest. The wanted frames rise, and each lies within its leeway.
std::vector<int32_t> choose_cheapest(std::span<const StartPoint> starts,
                                     std::span<const Leeway> leeways);

}  // namespace avdec
