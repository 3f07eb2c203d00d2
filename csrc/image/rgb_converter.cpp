#include "image/rgb_converter.h"

#include <cstring>

namespace avdec {

RgbConverter::RgbConverter(const PictureSpec& spec, const Kernels& kernels)
    : kernels_(kernels), width_(spec.width), writer_(spec, kernels, 0, /*float_white=*/UINT8_MAX) {
  if (spec.resizes()) resizer_.emplace(spec, kernels);
}

void RgbConverter::convert(const RgbPicture<uint8_t>& source, uint8_t* picture) {
  if (resizer_) return resizer_->resize(source, picture);
  if (source.is_packed()) {
    return writer_.write_picture(
        picture, [&](int y, uint8_t* rgb) { std::memcpy(rgb, source.row(y), size_t{3} * width_); });
  }
  writer_.begin(picture);
  writer_.for_each_band([&](const Rectangle& band) {
    writer_.write_planes(band, source.row(band.y), source.channel_stride, source.row_stride);
  });
}

void RgbConverter::convert(const RgbPicture<float>& source, uint8_t* picture) {
  writer_.begin(picture);
  writer_.for_each_band([&](const Rectangle& band) {
    if (!source.is_packed()) {
      return writer_.write_planes(band, source.row(band.y), source.channel_stride,
                                  source.row_stride);
    }
    const ptrdiff_t count = ptrdiff_t{width_} * band.height;
    planes_.resize(3 * count);
    for (int y = 0; y < band.height; ++y) {
      float* const red = &planes_[y * ptrdiff_t{width_}];
      float* const rows[] = {red, red + count, red + 2 * count};
      kernels_.split_floats(rows, source.row(band.y + y), width_);
    }
    writer_.write_planes(band, planes_.data(), count, width_);
  });
}

}  // namespace avdec
