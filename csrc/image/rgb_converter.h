// Pictures that are already RGB to output pixels: type, layout, and torch's resize of bytes.
#pragma once

#include <optional>
#include <span>
#include <tuple>

#include "image/two_pass_resizer.h"

namespace avdec {

class RgbConverter {
 public:
  // For pictures of the size of the spec's crop. The output is planar.
  RgbConverter(const PictureSpec& spec, const Kernels& kernels);

  // Writes one clip, as FrameOutput lays it out. The values are bytes, or floats from 0 to 255 that
  // need no resizing.
  template <typename Value>
  void convert(std::span<const RgbPicture<Value>> sources, uint8_t* clip);

 private:
  template <typename Value>
  void write_band(const RgbPicture<Value>& source, const Rectangle& band);

  const Kernels& kernels_;
  size_t picture_stride_;
  PixelWriter writer_;
  std::optional<TwoPassResizer> resizer_;
  std::tuple<Buffer<uint8_t>, Buffer<float>> planes_;
};

}  // namespace avdec
