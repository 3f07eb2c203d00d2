// The weights of an antialiased resize along one axis.
#pragma once

#include <cstdint>
#include <vector>

#include "image/picture_spec.h"

namespace avdec {

// Pixels [begin, begin + length) of the stored picture become `outputs` pixels.
struct Axis {
  int begin = 0;
  int length = 0;
  int outputs = 0;
  bool reversed = false;
  bool is_upside_down = false;  // the upright picture counts these pixels from their end
  int shift = 0;                // the plane has one sample for 1 << shift pixels
};

// Where the pixels of an axis take their values from a chroma plane. Pixels form groups that share
// a value, and group n lies at sample n * step + offset, between two samples if that is no integer.
struct Subsampling {
  int samples = 0;
  int shift = 0;            // a group has 1 << shift pixels
  bool interlaced = false;  // which are rows of one field
  double step = 1;
  double offset = 0;

  int group_of(int pixel) const {
    return interlaced ? (pixel >> 1 >> shift << 1) | (pixel & 1) : pixel >> shift;
  }
};

// The kernels multiply two neighbouring samples at a time, so `stride` is even.
struct Filter {
  int begin = 0;   // the first sample that any output depends on
  int length = 0;  // how many follow from there; taps past them have no weight
  int stride = 0;  // of `weights`: the most taps of any output
  int bits = 0;    // the weights of an output sum to exactly 1 << bits, so flat colour stays
  std::vector<int> first;  // per output, counted from `begin`
  std::vector<int> taps;   // per output
  std::vector<int16_t> weights;
};

// torchvision's weights with antialias=True, which are Pillow's. The nearest sample is the one
// under the output's centre, as with torch's "nearest-exact".
Filter make_filter(const Axis& axis, Interpolation interpolation);

// The same weights as torch rounds them for bytes: each by itself, so that their sum may be off,
// and with as many bits as the largest has room for. Bilinear or bicubic.
Filter make_torch_filter(int length, int outputs, Interpolation interpolation);

// Filters a chroma plane as `pixels` would once the plane was brought to full size.
Filter subsample(const Filter& pixels, const Subsampling& chroma);

// The same filter as Kernels::filter_columns wants it: every output starts at an even sample, and
// outputs without weight fill the count up to a multiple of `output_multiple`.
Filter align_pairs(const Filter& filter, int output_multiple);

}  // namespace avdec
