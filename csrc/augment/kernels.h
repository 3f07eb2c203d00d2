// The inner loops of augmentation. Every set of kernels gives the same bytes.
//
// Results are rounded down wherever Pillow rounds them down, since timm's recipes were tuned on it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "image/kernels.h"

namespace avdec {

using ToneTable = std::array<uint8_t, 256>;

// Of four neighbouring samples. They add up to 1 << kTapBits.
using TapWeights = std::array<int16_t, 4>;
constexpr int kTapBits = 14;

// Of a square of four by four pixels.
struct SquareWeights {
  TapWeights across;
  TapWeights down;
};

// The squares that a run of output pixels are the weighted sums of.
struct Squares {
  const uint32_t* pixels;
  ptrdiff_t stride;        // in pixels
  const int32_t* corners;  // for each output, the index of the top left pixel
  const SquareWeights* weights;
};

struct PlaneSummary {
  uint8_t lowest = UINT8_MAX;
  uint8_t highest = 0;
  uint64_t sum = 0;

  bool operator==(const PlaneSummary&) const = default;
};

// BT.601's shares of red, green and blue in gray, of 1 << kGrayBits.
constexpr int kGrayShares[3] = {19595, 38470, 7471};
constexpr int kGrayBits = 16;

struct AugmentKernels {
  const char* name;

  void (*look_up)(uint8_t* values, int count, const ToneTable& table);

  PlaneSummary (*summarize)(const uint8_t* values, int count);

  void (*make_gray)(uint8_t* gray, const uint8_t* const planes[3], int count);

  // Each value's distance from its base is multiplied by `factor`, of at most 256.
  void (*blend)(uint8_t* values, const uint8_t* bases, int count, float factor);

  // The mean of each value, taken five times, and its eight neighbours, which must all exist.
  void (*smooth)(uint8_t* target, const uint8_t* values, ptrdiff_t stride, int count);

  // Keeps each pixel's highest and lowest value. `turns` is from -1 to 1.
  void (*turn_hue)(uint8_t* const planes[3], int count, float turns);

  // Output i is the weighted sum of values[i + tap * tap_stride].
  void (*weigh_taps)(uint8_t* target, const uint8_t* values, ptrdiff_t tap_stride, int count,
                     const TapWeights& weights);

  // Pixels have four bytes: R, G, B and a zero. The sum across each row is rounded to a Level.
  void (*weigh_squares)(uint32_t* target, const Squares& squares, int count);

  void (*join_pixels)(uint32_t* pixels, const uint8_t* const planes[3], int count);
  void (*split_pixels)(uint8_t* const planes[3], const uint32_t* pixels, int count);
  void (*join_rgb)(uint8_t* rgb, const uint8_t* const planes[3], int count);
};

// The members of a set after its name, from the functions in scope.
#define AVDEC_AUGMENT_KERNEL_FUNCTIONS                                                            \
  look_up, summarize, make_gray, blend, smooth, turn_hue, weigh_taps, weigh_squares, join_pixels, \
      split_pixels, join_rgb

// Plain C++: the definition of each result.
extern const AugmentKernels kPortableAugmentKernels;

// Those for the same instruction set.
const AugmentKernels& augment_kernels_for(const Kernels& kernels);

// A blend of one value.
inline uint8_t blended(int value, int base, float factor) {
  return static_cast<uint8_t>(std::clamp(base + factor * (value - base), 0.f, 255.f));
}

// For turn_hue: how far each channel's turned hue is past the point where that channel starts to
// fall from its highest, for a pixel that was red. In sixths of a turn, from 0 to 6.
inline std::array<float, 3> hue_phases(float turns) {
  std::array<float, 3> phases;
  for (int c = 0; c < 3; ++c) phases[c] = std::fmod(6 * turns + (11 - 2 * c), 6.f);
  return phases;
}

}  // namespace avdec
