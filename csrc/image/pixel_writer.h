// The last step of every route: puts finished pixels into the output, in its type and layout.
#pragma once

#include <algorithm>

#include "image/buffer.h"
#include "image/kernels.h"
#include "image/picture_spec.h"

namespace avdec {

// Takes a few rows or columns at a time, so that they are still in the cache. Their areas are
// counted from the picture's corner, within the bars.
class PixelWriter {
 public:
  // Floats go from 0 to `float_white`. `bar_value` is one, for each channel of the bars.
  PixelWriter(const PictureSpec& spec, const Kernels& kernels, float bar_value = 0,
              double float_white = 1);

  // Paints the bars of the next picture.
  void begin(uint8_t* picture);

  // Whether the output is rows of packed RGB bytes and nothing else.
  bool is_plain_rgb() const;

  // Calls visit(area) for bands of whole rows, from the top, of the height that suits the output.
  template <typename Visit>
  void for_each_band(Visit visit) const {
    const int width = width_ - bars_.left - bars_.right,
              height = height_ - bars_.top - bars_.bottom;
    // Any other output goes through a buffer, which should stay in the cache.
    const int rows = is_plain_rgb() ? height : std::max(format_.patches.side, 1);
    for (int top = 0; top < height; top += rows) visit(Rectangle{0, top, width, rows});
  }

  // `fill(rgb, stride)` writes the area as packed RGB bytes.
  template <typename Fill>
  void write_rgb(Rectangle area, Fill fill) {
    area = within_bars(area);
    const Rows rows = rows_for_rgb(area);
    fill(rows.first, rows.stride);
    finish_rgb(area, rows);
  }

  // Begins a picture, and has `fill_row(y, rgb)` write each of its rows as packed RGB bytes.
  template <typename FillRow>
  void write_picture(uint8_t* picture, FillRow fill_row) {
    begin(picture);
    for_each_band([&](const Rectangle& band) {
      write_rgb(band, [&](uint8_t* rgb, ptrdiff_t stride) {
        for (int y = 0; y < band.height; ++y) fill_row(band.y + y, rgb + y * stride);
      });
    });
  }

  // Whether each channel of the output is a plane, as gray is.
  bool is_planar() const { return is_planar_; }

  // From planes of red, green and blue, or one of gray. Bytes need an output that is_planar().
  template <typename Value>
  void write_planes(Rectangle area, const Value* planes, ptrdiff_t plane_stride,
                    ptrdiff_t row_stride) {
    store_planes(within_bars(area), planes, plane_stride, row_stride);
  }

 private:
  struct Rows {
    uint8_t* first;
    ptrdiff_t stride;
  };

  // Where the finished samples of an area go.
  struct Canvas {
    uint8_t* corner;
    ptrdiff_t plane_stride;
    ptrdiff_t row_stride;

    uint8_t* row(int channel, int y) const {
      return corner + channel * plane_stride + y * row_stride;
    }
  };

  Rectangle within_bars(Rectangle area) const;
  int source_of(int channel) const { return format_.color == Color::kBgr ? 2 - channel : channel; }
  bool has_packed_bytes() const { return !is_planar_ && format_.type == SampleType::kUint8; }

  // The output itself, unless that is in patches. Then it is a buffer for cut_into_patches().
  Canvas canvas_for(const Rectangle& area);
  void cut_into_patches(const Rectangle& area, const Canvas& canvas) const;

  // Calls store(canvas, y, count) for the area's rows, or once if they follow each other without a
  // gap both there and in the source.
  template <typename Store>
  void store_rows(const Rectangle& area, bool has_gaps, Store store);

  Rows rows_for_rgb(const Rectangle& area);
  void finish_rgb(const Rectangle& area, Rows rows);
  void store_rgb_row(const Canvas& canvas, int y, uint8_t* rgb, int width);
  void store_planes(const Rectangle& area, const uint8_t* planes, ptrdiff_t plane_stride,
                    ptrdiff_t row_stride);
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
  Buffer<uint8_t> uncut_;
};

}  // namespace avdec
