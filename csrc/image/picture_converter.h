// A decoded frame to output pixels: colour conversion, crop, resize, orientation and type.
#pragma once

#include <cstdint>
#include <memory>

#include "ffmpeg/api.h"
#include "image/color.h"
#include "image/picture_spec.h"

namespace avdec {

class Route;
struct Kernels;

// For one thread at a time. Tables are built at the first frame and again when the frames change.
class PictureConverter {
 public:
  explicit PictureConverter(const PictureSpec& spec);
  // For tests, which compare the kernels of each instruction set.
  PictureConverter(const PictureSpec& spec, const Kernels& kernels);
  PictureConverter(PictureConverter&&) noexcept;
  PictureConverter& operator=(PictureConverter&&) noexcept;
  ~PictureConverter();

  const PictureSpec& spec() const { return spec_; }

  // Writes one picture in the spec's output format, at any alignment, and nothing beyond it.
  void convert(const AVFrame& frame, uint8_t* picture);

 private:
  PictureSpec spec_;
  const Kernels* kernels_;
  FrameFormat format_;  // of the frames that the route is for
  std::unique_ptr<Route> route_;
};

}  // namespace avdec
