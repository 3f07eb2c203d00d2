// The last step of every route: puts finished pixels into the output, in its type and layout.
#pragma once

#include "image/buffer.h"
#include "image/kernels.h"
#include "image/picture_spec.h"

namespace avdec {

// Takes a few rows or columns at a time, so that they are still in the cache. Their areas are
// counted from the picture's corner, within the bars.
class PixelWriter {
 public:
  // `bar_value`, from 0 to 1, is for each channel of the bars.
  PixelWriter(const PictureSpec& spec, const Kernels& kernels, float bar_value = 0);

  // Paints the bars of the next picture.
  void begin(uint8_t* picture);

  // Whether the output is rows of packed RGB bytes and nothing else.
  bool is_plain_rgb() const;

  // `fill(rgb, stride)` writes the area as packed RGB bytes.
  template <typename Fill>
  void write_rgb(Rectangle area, Fill fill) {
    area = within_bars(area);
    const Rows rows = rows_for_rgb(area);
    fill(rows.first, rows.stride);
    finish_rgb(area, rows);
  }

  // Whether each channel of the output is a plane, as gray is.
  bool is_planar() const { return is_planar_; }

  // A whole picture without bars, from consecutive planes of bytes. Only if is_planar().
  void write_byte_planes(const uint8_t* planes);

  // From planes of red, green and blue, or one of gray, with values from 0 to 1.
  void write_planes(Rectangle area, const float* planes, ptrdiff_t plane_stride,
                    ptrdiff_t row_stride) {
    store_planes(within_bars(area), planes, plane_stride, row_stride);
  }

 private:
  struct Rows {
    uint8_t* first;
    ptrdiff_t stride;
  };

  Rectangle within_bars(Rectangle area) const;
  uint8_t* address(int channel, int x, int y) const;
  int source_of(int channel) const { return format_.color == Color::kBgr ? 2 - channel : channel; }
  bool has_packed_bytes() const { return !is_planar_ && format_.type == SampleType::kUint8; }

  Rows rows_for_rgb(const Rectangle& area);
  void finish_rgb(Rectangle area, Rows rows);
  void store_rgb_row(uint8_t* rgb, int x, int y, int width);
  void store_planes(const Rectangle& area, const float* planes, ptrdiff_t plane_stride,
                    ptrdiff_t row_stride);

  const Kernels& kernels_;
  OutputFormat format_;
  Bars bars_;
  int width_;  // with the bars
  int height_;
  int channels_;
  bool is_planar_;
  ptrdiff_t pixel_bytes_;  // in one plane
  // For each plane of the output.
  Scaling from_bytes_[3];
  Scaling from_floats_[3];

  uint8_t* picture_ = nullptr;
  Buffer<float> bar_row_;
  Buffer<uint8_t> rgb_;
  Buffer<uint8_t> split_;
  Buffer<float> interleaved_;
};

}  // namespace avdec
