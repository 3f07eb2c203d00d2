// Crops, resizes and turns a picture, one strip of output rows at a time.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "image/buffer.h"
#include "image/color.h"
#include "image/kernels.h"
#include "image/orientation.h"
#include "image/picture_spec.h"
#include "image/pixel_writer.h"

namespace avdec {

// The start of a row. It has to stay valid until Resizer::window_rows() more have been asked for.
using RowSource = std::function<const uint8_t*(int row)>;

class Resizer {
 public:
  // For packed RGB.
  Resizer(const PictureSpec& spec, const Kernels& kernels);
  // For frames with a planar layout.
  Resizer(const PictureSpec& spec, const Kernels& kernels, const FrameFormat& format);
  // For one plane of bytes, which stays that. The output has no bars.
  Resizer(const PictureSpec& spec, const Kernels& kernels, const StoredAxes& axes);

  // How many consecutive rows one output row can depend on.
  int window_rows() const { return filters_.front().rows.stride; }

  // The rows start at the crop's left edge.
  void resize(const RowSource& rows, uint8_t* picture);
  void resize(const AVFrame& frame, uint8_t* picture);
  void resize_plane(const uint8_t* plane, ptrdiff_t stride, uint8_t* output);

 private:
  struct PlaneFilters {
    Filter rows;
    Filter columns;
  };

  Resizer(const PictureSpec& spec, const Kernels& kernels, const StoredAxes& axes, int channels);

  void allocate();
  // Fills `channels_` planes of `planes_`, from `plane` on. `stride` is for prefetching, or 0.
  void filter_strip(int plane, const RowSource& rows, ptrdiff_t stride, int top);
  void write_strip(int top);

  const Kernels& kernels_;
  bool transpose_;
  int width_;  // of the output, before it is transposed
  int height_;
  int padded_width_;
  int channels_;  // in each plane of the source
  PlanarLayout layout_;
  YuvMatrix matrix_{};
  Rounding rounding_;
  std::optional<ToneMap> tone_map_;
  std::vector<PlaneFilters> filters_;  // for the first plane, then for chroma
  PixelWriter writer_;

  std::vector<const uint8_t*> window_;
  Buffer<Level> strip_;
  Buffer<Level> columns_;
  Buffer<Level> planes_;
  Buffer<uint32_t> pixels_;
  Buffer<uint32_t> pixel_rows_;
};

}  // namespace avdec
