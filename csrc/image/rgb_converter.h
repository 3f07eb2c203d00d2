// A picture that is already RGB to output pixels: type, layout, and torch's resize of bytes.
#pragma once

#include <optional>

#include "image/two_pass_resizer.h"

namespace avdec {

class RgbConverter {
 public:
  // For pictures of the size of the spec's crop. The output is planar.
  RgbConverter(const PictureSpec& spec, const Kernels& kernels);

  void convert(const RgbPicture<uint8_t>& source, uint8_t* picture);

  // From 0 to 255 as well, and never resized.
  void convert(const RgbPicture<float>& source, uint8_t* picture);

 private:
  const Kernels& kernels_;
  int width_;
  PixelWriter writer_;
  std::optional<TwoPassResizer> resizer_;
  Buffer<float> planes_;
};

}  // namespace avdec
