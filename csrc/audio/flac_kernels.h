// The inner loops of the FLAC decoder, for each instruction set. All give the same results.
#pragma once

#include <array>

#include "audio/flac_bits.h"

namespace avdec {

struct Kernels;

constexpr int kFlacLanes = 8;  // subframes that are predicted at once
constexpr int kMostFlacOrder = 32;
constexpr int kFlacSpareValues = 8;  // that a kernel may use behind the longest subframe

// One channel of a frame.
struct FlacSubframe {
  int32_t* values;  // folded: `order` samples, then residuals. Prediction makes them samples.
  int length;
  int bits;  // of a sample
  int wasted_bits;
  int order;
  int shift;
  std::array<int32_t, kMostFlacOrder> coefficients;  // the newest sample's first; 0 from `order`
};

enum class FlacStereo { kIndependent, kLeftSide, kSideRight, kMidSide };

struct FlacKernels {
  const char* name;

  bool (*read_residuals)(FlacBits& bits, std::span<int32_t> values, int order);

  // Each lane has room for the longest. Sums wrap at 32 bits, as FFmpeg's do, unless the stream
  // `is_deep`, of more than 16. From a sample that exceeds its bits on, the values are of no use.
  void (*predict)(std::span<FlacSubframe, kFlacLanes> lanes, int used_lanes, bool is_deep);

  // Turns a frame's subframes into its channels, which have `bits` and are shifted to the top of
  // the type. Channel c starts at planes[c * length]. False if a sample exceeds its bits.
  bool (*store_16)(std::span<const FlacSubframe> frame, FlacStereo stereo, int bits,
                   int16_t* planes);
  bool (*store_32)(std::span<const FlacSubframe> frame, FlacStereo stereo, int bits,
                   int32_t* planes);
};

extern const FlacKernels kPortableFlacKernels;

// Those of the same instruction set.
const FlacKernels& flac_kernels_for(const Kernels& kernels);

// Predicts the values before `end`, one by one.
void predict_flac_start(FlacSubframe& subframe, int end, bool is_deep);

}  // namespace avdec
