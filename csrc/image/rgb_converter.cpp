#include "image/rgb_converter.h"

namespace avdec {

RgbConverter::RgbConverter(const PictureSpec& spec, const Kernels& kernels)
    : kernels_(kernels),
      picture_stride_(spec.picture_stride()),
      writer_(spec, kernels, 0, /*float_white=*/UINT8_MAX) {
  if (spec.resizes()) resizer_.emplace(spec, kernels);
}

template <typename Value>
void RgbConverter::convert(std::span<const RgbPicture<Value>> sources, uint8_t* clip) {
  if constexpr (std::is_same_v<Value, uint8_t>) {
    if (resizer_) {
      for (size_t i = 0; i < sources.size(); ++i) {
        resizer_->resize(sources[i], clip + i * picture_stride_);
      }
      return;
    }
  }
  // The pictures share their patches, so taking turns brings each into the cache only once.
  writer_.for_each_band([&](const Rectangle& band) {
    for (size_t i = 0; i < sources.size(); ++i) {
      writer_.begin(clip + i * picture_stride_);
      write_band(sources[i], band);
    }
  });
}

template <typename Value>
void RgbConverter::write_band(const RgbPicture<Value>& source, const Rectangle& band) {
  if (!source.is_packed()) {
    return writer_.write_planes(band, source.row(band.y), source.channel_stride, source.row_stride);
  }
  const ptrdiff_t width = band.width, count = width * band.height;
  auto& planes = std::get<Buffer<Value>>(planes_);
  planes.resize(3 * count);
  for (int y = 0; y < band.height; ++y) {
    Value* const red = &planes[y * width];
    Value* const rows[] = {red, red + count, red + 2 * count};
    if constexpr (std::is_same_v<Value, float>) {
      kernels_.split_floats(rows, source.row(band.y + y), band.width);
    } else {
      kernels_.split_rgb(rows, source.row(band.y + y), band.width);
    }
  }
  writer_.write_planes(band, planes.data(), count, width);
}

template void RgbConverter::convert(std::span<const RgbPicture<uint8_t>>, uint8_t*);
template void RgbConverter::convert(std::span<const RgbPicture<float>>, uint8_t*);

}  // namespace avdec
