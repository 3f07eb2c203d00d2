// A way from frames of one format to the output.
#pragma once

#include <cstdint>
#include <memory>

#include "image/color.h"
#include "image/kernels.h"
#include "image/picture_spec.h"

namespace avdec {

class Route {
 public:
  virtual ~Route() = default;
  virtual void convert(const AVFrame& frame, uint8_t* picture) = 0;
};

inline bool has_stored_size(const FrameFormat& format, const PictureSpec& spec) {
  return format.width == spec.stored_width && format.height == spec.stored_height;
}

inline bool has_stored_planes(const FrameFormat& format, const PictureSpec& spec) {
  return has_stored_size(format, spec) && planar_layout(format.pixel_format);
}

}  // namespace avdec
