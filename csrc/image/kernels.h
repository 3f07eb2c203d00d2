// The inner loops of conversion and resizing. Every set of kernels gives the same bytes.
//
// A picture is resized in strips of kStripRows output rows. Rows are filtered first. The strip is
// then transposed, which makes the filter across columns a sum of whole vectors as well, whatever
// the scale. Colour is converted last, for output pixels only.
//
// The kernels for floats do the same more slowly and with all the depth. They round each product
// before they add it, so that processors without a fused multiply-add agree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "image/color_mix.h"
#include "image/filter.h"
#include "image/tone_tables.h"
#include "image/yuv_matrix.h"

namespace avdec {

constexpr int kStripRows = 16;

// A filtered sample, in 8-bit levels with kLevelBits fraction bits and room for overshoot.
using Level = int16_t;
constexpr int kLevelBits = 6;

// The fraction bits in the high half of a level times a factor of a YuvMatrix.
constexpr int kProductBits = kLevelBits + kMatrixBits - 16;

// How a sum of such products becomes a byte. The default rounds down after each product.
struct Rounding {
  int16_t product_mask = -(1 << kProductBits);
  int16_t offsets[3] = {};  // added to red, green and blue before they are rounded down
};

// The widths of strips are multiples of this.
constexpr int kColumnMultiple = 16;

// The rows that one output row is the weighted sum of.
struct RowWindow {
  const uint8_t* const* rows;
  const int16_t* weights;
  int pairs;  // of rows and of weights
  bool two_byte_samples;
  int shift;                 // from the sum to a level
  ptrdiff_t prefetch_bytes;  // from each row to one that a later output is likely to need
};

// As RowWindow, for floats.
struct FloatWindow {
  const uint8_t* first_row;
  ptrdiff_t stride;
  const float* weights;
  int taps;
  bool two_byte_samples;
};

// Value i of a row becomes a sample of the output: value * factors[i % 3] + offsets[i % 3].
struct Scaling {
  // The three repeat for long enough to fill a vector that starts at any of them.
  static constexpr int kLength = 18;

  SampleType type = SampleType::kUint8;
  float factors[kLength] = {};
  float offsets[kLength] = {};
};

// Rows of bytes to copy.
struct Tile {
  const uint8_t* source;
  ptrdiff_t source_stride;
  int row_bytes;
  int rows;
  ptrdiff_t prefetch_bytes;  // from its target to that of a later tile
};

struct Kernels {
  const char* name;

  // One row of `width` pixels, of which two share each chroma sample, to packed RGB.
  void (*convert_row)(uint8_t* rgb, const uint8_t* y, const uint8_t* u, const uint8_t* v, int width,
                      const YuvMatrix& matrix);

  // From source[y][x] to target[x][y], for x below `width` and y below `height`.
  void (*transpose_bytes)(uint8_t* target, ptrdiff_t target_stride, const uint8_t* source,
                          ptrdiff_t source_stride, int width, int height);

  void (*filter_rows)(Level* sum, const RowWindow& window, int samples);

  // Likewise from bytes to bytes. The window's shift is from the sum to a byte.
  void (*filter_bytes)(uint8_t* sum, const RowWindow& window, int samples);

  // From strip[row][column][channel] to columns[channel][column / 2][row][column % 2], for 1 or 3
  // channels. The strip's rows are `width` * `channels` apart.
  void (*transpose_strip)(Level* columns, ptrdiff_t channel_stride, const Level* strip, int width,
                          int channels);

  // From one channel of `columns` to plane[output][row], with a filter from align_pairs().
  void (*filter_columns)(Level* plane, const Level* columns, const Filter& filter);

  // Three consecutive planes of `count` levels to pixels of four bytes: R, G, B and a spare.
  void (*merge_rgb)(uint32_t* pixels, const Level* planes, size_t count);
  void (*merge_yuv)(uint32_t* pixels, const Level* planes, size_t count, const YuvMatrix& matrix,
                    const Rounding& rounding);
  void (*merge_hdr)(uint32_t* pixels, const Level* planes, size_t count, const ToneMap& tone_map);

  // From columns[column][row] to rows[row][column].
  void (*transpose_pixels)(uint32_t* rows, const uint32_t* columns, int width);

  // Drops the spare bytes. Reads whole multiples of kColumnMultiple pixels, but writes only
  // `width`.
  void (*pack_pixels)(uint8_t* rgb, ptrdiff_t rgb_stride, const uint32_t* pixels,
                      ptrdiff_t pixel_stride, int width, int height);

  void (*split_rgb)(uint8_t* const planes[3], const uint8_t* rgb, int width);
  void (*swap_red_blue)(uint8_t* rgb, int width);

  // Three consecutive planes of `count` 8-bit levels become the map's codes of R, G and B.
  void (*map_tones)(float* planes, size_t count, const ToneMap& tone_map);

  void (*weigh_rows)(float* sum, const FloatWindow& window, int samples);

  // From source[y][x] to target[x][y]. Both sizes are multiples of kColumnMultiple.
  void (*transpose_floats)(float* target, const float* source, int width, int height);

  // From columns[column][row] to plane[output][row]. `weights` stand in for the filter's own.
  void (*weigh_columns)(float* plane, const float* columns, const Filter& filter,
                        const float* weights);

  // In place, on consecutive planes of `count` values.
  void (*mix_planes)(float* planes, size_t count, const ColorMix& mix);

  void (*interleave_floats)(float* pixels, const float* const planes[3], int width);
  void (*split_floats)(float* const planes[3], const float* pixels, int width);

  // To samples at any alignment. Each is the nearest of its type, and the even one of two.
  void (*store_bytes)(uint8_t* target, const uint8_t* values, int count, const Scaling& scaling);
  void (*store_floats)(uint8_t* target, const float* values, int count, const Scaling& scaling);

  // Other threads are sure to see the result only after hwy::FlushStream().
  void (*copy_tile)(uint8_t* target, ptrdiff_t target_stride, const Tile& tile);
};

// The members of a set after its name, from the functions in scope.
#define AVDEC_KERNEL_FUNCTIONS                                                                  \
  convert_row, transpose_bytes, filter_rows, filter_bytes, transpose_strip, filter_columns,     \
      merge_rgb, merge_yuv, merge_hdr, transpose_pixels, pack_pixels, split_rgb, swap_red_blue, \
      map_tones, weigh_rows, transpose_floats, weigh_columns, mix_planes, interleave_floats,    \
      split_floats, store_bytes, store_floats, copy_tile

// Plain C++: the definition of each result.
extern const Kernels kPortableKernels;

// The sets that this processor can run, fastest first. The last is the portable one.
std::vector<const Kernels*> usable_kernels();

}  // namespace avdec
