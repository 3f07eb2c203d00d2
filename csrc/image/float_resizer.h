// Resizes one plane in floats, which lose nothing of samples of up to 16 bits.
#pragma once

#include <vector>

#include "image/buffer.h"
#include "image/kernels.h"

namespace avdec {

class FloatResizer {
 public:
  FloatResizer(Filter down, Filter across, bool transposes, int depth, const Kernels& kernels);

  // Writes kStripRows output rows from `top` on, in 8-bit levels, as target[row][column] or, where
  // it transposes, as target[column][row]. Columns are counted up to a multiple of kColumnMultiple.
  void resize_strip(float* target, const uint8_t* plane, ptrdiff_t stride, int top);

 private:
  void weigh_rows(float* strip, const uint8_t* plane, ptrdiff_t stride, int top);

  const Kernels& kernels_;
  Filter down_;
  Filter across_;
  std::vector<float> row_weights_;
  std::vector<float> column_weights_;
  bool transposes_;
  bool keeps_columns_;
  int sample_bytes_;
  int strip_width_;
  int padded_width_;

  Buffer<float> strip_;
  Buffer<float> columns_;
  Buffer<float> resized_;
};

}  // namespace avdec
