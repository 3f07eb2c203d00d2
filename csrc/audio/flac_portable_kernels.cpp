// The FLAC decoder's loops in plain C++.
#include <algorithm>

#include "audio/flac_channels.h"

namespace avdec {
namespace {

bool read_residuals(FlacBits& bits, std::span<int32_t> values, int order) {
  return bits.read_residuals(values, order);
}

void predict(std::span<FlacSubframe, kFlacLanes> lanes, int used_lanes, bool is_deep) {
  for (FlacSubframe& lane : lanes.first(used_lanes)) predict_flac_start(lane, lane.length, is_deep);
}

}  // namespace

void predict_flac_start(FlacSubframe& subframe, int end, bool is_deep) {
  int32_t* values = subframe.values;
  const int order = subframe.order;
  for (int i = 0; i < std::min(order, end); ++i) values[i] = unfolded(values[i]);
  for (int i = order; i < end; ++i) {
    int64_t sum = 0;
    for (int age = 0; age < order; ++age) {
      sum += int64_t{subframe.coefficients[age]} * values[i - 1 - age];
    }
    if (!is_deep) sum = static_cast<int32_t>(sum);
    const int64_t sample = unfolded(values[i]) + (sum >> subframe.shift);
    values[i] =
        static_cast<int32_t>(is_deep ? std::clamp<int64_t>(sample, INT32_MIN, INT32_MAX) : sample);
  }
}

const FlacKernels kPortableFlacKernels = {"portable", read_residuals, predict,
                                          store_flac_channels<int16_t>,
                                          store_flac_channels<int32_t>};

}  // namespace avdec
