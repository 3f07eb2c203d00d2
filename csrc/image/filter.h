// The weights of an antialiased resize along one axis.
#pragma once

#include <cstdint>
#include <vector>

#include "image/picture_spec.h"

namespace avdec {

// The weights of one output sum to exactly 1 << kWeightBits, so a flat colour stays as it is.
constexpr int kWeightBits = 14;

// Pixels [begin, begin + length) of the stored picture become `outputs` pixels.
struct Axis {
  int begin = 0;
  int length = 0;
  int outputs = 0;
  bool reversed = false;
};

// How a plane's samples cover the pixels of an axis.
struct Subsampling {
  int shift = 0;            // 1 << shift pixels share a sample
  bool interlaced = false;  // only rows of the same field do

  int sample_of(int pixel) const {
    return interlaced ? (pixel >> 1 >> shift << 1) | (pixel & 1) : pixel >> shift;
  }
};

// The kernels multiply two neighbouring samples at a time, so `stride` is even.
struct Filter {
  int begin = 0;           // the first sample that any output depends on
  int length = 0;          // how many follow from there; taps past them have no weight
  int stride = 0;          // of `weights`: the most taps of any output
  std::vector<int> first;  // per output, counted from `begin`
  std::vector<int> taps;   // per output
  std::vector<int16_t> weights;
};

// torchvision's weights with antialias=True, which are Pillow's.
Filter make_filter(const Axis& axis, Interpolation interpolation);

// Filters a subsampled plane as `pixels` would once its samples were repeated, which is how the
// conversion at full size fills in chroma. `samples` is the size of the plane.
Filter subsample(const Filter& pixels, Subsampling subsampling, int samples);

// The same filter as Kernels::filter_columns wants it: every output starts at an even sample, and
// outputs without weight fill the count up to a multiple of `output_multiple`.
Filter align_pairs(const Filter& filter, int output_multiple);

}  // namespace avdec
