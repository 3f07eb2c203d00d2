#include "image/picture_converter.h"

#include "base/error.h"
#include "image/orientation.h"
#include "image/route_choice.h"

namespace avdec {

PictureConverter::PictureConverter(const PictureSpec& spec)
    : PictureConverter(spec, *usable_kernels().front()) {}
PictureConverter::PictureConverter(const PictureSpec& spec, const Kernels& kernels)
    : spec_(spec), kernels_(&kernels) {
  const auto fits = [](int begin, int length, int size) {
    return begin >= 0 && length > 0 && length <= size - begin;
  };
  const Rectangle crop = stored_crop(spec);
  if (!fits(crop.x, crop.width, spec.stored_width) ||
      !fits(crop.y, crop.height, spec.stored_height)) {
    throw Error(ErrorKind::kArgument, "the crop is empty or reaches outside the picture");
  }
  // Longer than any frame of FFmpeg's. A strip takes 200 bytes a column, however few rows it has.
  constexpr int kLongestSide = 1 << 21;
  if (!fits(0, spec.width, kLongestSide) || !fits(0, spec.height, kLongestSide)) {
    throw Error(ErrorKind::kArgument, "cannot resize to ", spec.width, "x", spec.height);
  }
}
PictureConverter::PictureConverter(PictureConverter&&) noexcept = default;
PictureConverter& PictureConverter::operator=(PictureConverter&&) noexcept = default;
PictureConverter::~PictureConverter() = default;

void PictureConverter::convert(const AVFrame& frame, uint8_t* picture) {
  const FrameFormat format = format_of(frame);
  if (!route_ || format != format_) {
    route_ = choose_route(spec_, format, *kernels_);
    format_ = format;
  }
  route_->convert(frame, picture);
}

}  // namespace avdec
