// The inner loops of conversion and resizing. Every set of kernels gives the same bytes.
//
// A picture is resized in strips of kStripRows output rows. Rows are filtered first. The strip is
// then transposed, which makes the filter across columns a sum of whole vectors as well, whatever
// the scale. Colour is converted last, for output pixels only.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "image/color.h"
#include "image/filter.h"
#include "image/tone_map.h"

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

struct Kernels {
  const char* name;

  // One row of `width` pixels, of which two share each chroma sample, to packed RGB.
  void (*convert_row)(uint8_t* rgb, const uint8_t* y, const uint8_t* u, const uint8_t* v, int width,
                      const YuvMatrix& matrix);

  // From source[y][x] to target[x][y], for x below `width` and y below `height`.
  void (*transpose_bytes)(uint8_t* target, ptrdiff_t target_stride, const uint8_t* source,
                          ptrdiff_t source_stride, int width, int height);

  void (*filter_rows)(Level* sum, const RowWindow& window, int samples);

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
};

// Plain C++: the definition of each result.
extern const Kernels kPortableKernels;

// The sets that this processor can run, fastest first. The last is the portable one.
std::vector<const Kernels*> usable_kernels();

}  // namespace avdec
