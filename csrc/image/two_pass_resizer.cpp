#include "image/two_pass_resizer.h"

#include <algorithm>

namespace avdec {
namespace {

// A band is transposed, which makes the filter across a sum of whole vectors.
constexpr int kBandRows = 64;
constexpr ptrdiff_t kColumnBytes = 3 * kBandRows;

}  // namespace

TwoPassResizer::TwoPassResizer(const PictureSpec& spec, const Kernels& kernels)
    : kernels_(kernels),
      across_(make_torch_filter(spec.crop.width, spec.width, spec.interpolation)),
      down_(make_torch_filter(spec.crop.height, spec.height, spec.interpolation)),
      width_(spec.width),
      band_rows_(std::min(kBandRows, spec.crop.height)),
      plane_bytes_(round_up(width_, kCacheLineBytes)),
      slots_(down_.stride / kBandRows + 2),
      writer_(spec, kernels),
      window_(std::max(across_.stride, down_.stride)),
      columns_(spec.crop.width * kColumnBytes),
      filtered_columns_(width_ * kColumnBytes),
      bands_(size_t{3} * plane_bytes_ * band_rows_ * slots_) {}

void TwoPassResizer::resize(const RgbPicture<uint8_t>& source, uint8_t* picture) {
  const ptrdiff_t row_bytes = 3 * plane_bytes_;
  int bands_done = 0;
  const auto row_at = [&](int y) {
    const int band = y / kBandRows;
    while (bands_done <= band) filter_across(source, bands_done++);
    return slot_of(band) + (y - top_of(band)) * row_bytes;
  };
  writer_.begin(picture);
  writer_.for_each_band([&](const Rectangle& area) {
    rows_.resize(area.height * row_bytes);
    for (int y = 0; y < area.height; ++y) {
      filter_line(&rows_[y * row_bytes], down_, area.y + y, 3 * plane_bytes_, row_at);
    }
    writer_.write_planes(area, rows_.data(), plane_bytes_, row_bytes);
  });
}

template <typename LineAt>
void TwoPassResizer::filter_line(uint8_t* output, const Filter& filter, int number, int samples,
                                 LineAt line_at) {
  const int first = filter.first[number], taps = filter.taps[number];
  // The last comes first, since asking for a row can filter a band, which uses the window too.
  const uint8_t* const last = line_at(first + taps - 1);
  for (int tap = 0; tap + 1 < taps; ++tap) window_[tap] = line_at(first + tap);
  window_[taps - 1] = last;
  if (taps % 2) window_[taps] = last;  // completes the last pair, and has no weight
  const int16_t* weights = &filter.weights[size_t{1} * number * filter.stride];
  kernels_.filter_bytes(output, {window_.data(), weights, (taps + 1) / 2, false, filter.bits, 0},
                        samples);
}

// The last band overlaps the one before it, so that it is as high.
int TwoPassResizer::top_of(int band) const {
  return std::min(band * kBandRows, down_.length - band_rows_);
}

uint8_t* TwoPassResizer::slot_of(int band) {
  return &bands_[bands_.size() / slots_ * (band % slots_)];
}

void TwoPassResizer::filter_across(const RgbPicture<uint8_t>& source, int band) {
  const uint8_t* const top = source.row(top_of(band));
  if (source.is_packed()) {
    kernels_.transpose_bytes(columns_.data(), kBandRows, top, source.row_stride, 3 * across_.length,
                             band_rows_);
  } else {
    for (int c = 0; c < 3; ++c) {
      kernels_.transpose_bytes(&columns_[c * kBandRows], kColumnBytes,
                               top + c * source.channel_stride, source.row_stride, across_.length,
                               band_rows_);
    }
  }
  for (int x = 0; x < width_; ++x) {
    filter_line(&filtered_columns_[x * kColumnBytes], across_, x, kColumnBytes,
                [&](int column) { return &columns_[column * kColumnBytes]; });
  }
  for (int c = 0; c < 3; ++c) {
    kernels_.transpose_bytes(slot_of(band) + c * plane_bytes_, 3 * plane_bytes_,
                             &filtered_columns_[c * kBandRows], kColumnBytes, band_rows_, width_);
  }
}

}  // namespace avdec
