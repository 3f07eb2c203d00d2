#include <algorithm>
#include <bit>
#include <cstdint>

#include "mel/kernels.h"

namespace avdec {
namespace {

using Lanes = float;
constexpr int kLaneCount = 1;

Lanes splat(float value) {
  return value;
}
Lanes load(const float* source) {
  return *source;
}
void store(float* target, Lanes values) {
  *target = values;
}

#include "mel/lane_kernels.h"

}  // namespace

const MelKernels kPortableMelKernels = {"portable", filter_frames, highest_power, take_logs};

}  // namespace avdec
