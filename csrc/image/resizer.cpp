#include "image/resizer.h"

#include <algorithm>
#include <span>

#include "image/swscale_model.h"
#include "image/tone_map.h"

namespace avdec {

Resizer::Resizer(const PictureSpec& spec, const Kernels& kernels, const StoredAxes& axes,
                 int channels)
    : kernels_(kernels),
      transpose_(spec.orientation.transpose),
      width_(transpose_ ? spec.height : spec.width),
      height_(transpose_ ? spec.width : spec.height),
      padded_width_(round_up(width_, kColumnMultiple)),
      channels_(channels),
      writer_(spec, kernels) {
  const auto [down, across] = axes;
  filters_.push_back(
      {make_filter(down, spec.interpolation), make_filter(across, spec.interpolation)});
}

Resizer::Resizer(const PictureSpec& spec, const Kernels& kernels)
    : Resizer(spec, kernels, stored_axes(spec), 3) {
  allocate();
}

Resizer::Resizer(const PictureSpec& spec, const Kernels& kernels, const StoredAxes& axes)
    : Resizer(spec, kernels, axes, 1) {
  allocate();
}

Resizer::Resizer(const PictureSpec& spec, const Kernels& kernels, const FrameFormat& format)
    : Resizer(spec, kernels, stored_axes(spec), 1) {
  layout_ = planar_layout(format.pixel_format).value();
  matrix_ = yuv_matrix(format);
  if (maps_tones(spec, format)) {
    tone_map_.emplace(format, layout_.depth);
  } else {
    rounding_ = swscale_rounding(format, kernels);
  }
  if (!layout_.gray) {
    const ChromaGrid grid = tone_map_ ? interpolated_chroma(format) : swscale_chroma(format);
    const PlaneFilters& luma = filters_.front();
    filters_.push_back({subsample(luma.rows, grid.down), subsample(luma.columns, grid.across)});
  }
  allocate();
}

void Resizer::allocate() {
  size_t strip_width = 0, overhang = 0, window = 0;
  for (PlaneFilters& filters : filters_) {
    filters.columns = align_pairs(filters.columns, kColumnMultiple);
    strip_width = std::max<size_t>(strip_width, round_up(filters.columns.length, kColumnMultiple));
    overhang = std::max<size_t>(overhang, filters.columns.stride);
    window = std::max<size_t>(window, filters.rows.stride);
  }
  const size_t count = static_cast<size_t>(padded_width_) * kStripRows;
  window_.resize(window);
  strip_.resize(strip_width * channels_ * kStripRows);
  columns_.resize((strip_width + overhang) * channels_ * kStripRows);
  planes_.resize(3 * count);
  pixels_.resize(count);
  if (!transpose_) pixel_rows_.resize(count);
}

void Resizer::resize(const RowSource& rows, uint8_t* picture) {
  writer_.begin(picture);
  for (int top = 0; top < height_; top += kStripRows) {
    filter_strip(0, rows, 0, top);
    kernels_.merge_rgb(pixels_.data(), planes_.data(), pixels_.size());
    write_strip(top);
  }
}

void Resizer::resize(const AVFrame& frame, uint8_t* picture) {
  writer_.begin(picture);
  const int sample_bytes = layout_.depth > 8 ? 2 : 1;
  for (int top = 0; top < height_; top += kStripRows) {
    for (int plane = 0; plane < (layout_.gray ? 1 : 3); ++plane) {
      const uint8_t* left = frame.data[plane] + filters_[plane > 0].columns.begin * sample_bytes;
      const ptrdiff_t stride = frame.linesize[plane];
      filter_strip(plane, [=](int row) { return left + row * stride; }, stride, top);
    }
    if (tone_map_) {
      kernels_.merge_hdr(pixels_.data(), planes_.data(), pixels_.size(), *tone_map_);
    } else {
      kernels_.merge_yuv(pixels_.data(), planes_.data(), pixels_.size(), matrix_, rounding_);
    }
    write_strip(top);
  }
}

void Resizer::resize_plane(const uint8_t* plane, ptrdiff_t stride, uint8_t* output) {
  const uint8_t* left = plane + filters_.front().columns.begin;
  const std::span<const Level> levels(planes_.data(), pixels_.size());
  auto* columns = reinterpret_cast<uint8_t*>(pixels_.data());
  for (int top = 0; top < height_; top += kStripRows) {
    filter_strip(0, [=](int row) { return left + row * stride; }, stride, top);
    std::ranges::transform(levels, columns, [](Level level) {
      return static_cast<uint8_t>(
          std::clamp((level + (1 << kLevelBits) / 2) >> kLevelBits, 0, 255));
    });
    const int rows = std::min(kStripRows, height_ - top);
    if (!transpose_) {
      kernels_.transpose_bytes(output + ptrdiff_t{top} * width_, width_, columns, kStripRows, rows,
                               width_);
      continue;
    }
    for (ptrdiff_t x = 0; x < width_; ++x) {
      std::copy_n(columns + x * kStripRows, rows, output + x * height_ + top);
    }
  }
}

void Resizer::filter_strip(int plane, const RowSource& rows, ptrdiff_t stride, int top) {
  const auto& [down, across] = filters_[plane > 0];
  const int strip_width = round_up(across.length, kColumnMultiple);
  // In the last strip the rows past the end keep stale values, which never reach the output.
  for (ptrdiff_t y = top; y < std::min(top + kStripRows, height_); ++y) {
    const int taps = down.taps[y];
    for (int tap = 0; tap < taps; ++tap) window_[tap] = rows(down.begin + down.first[y] + tap);
    if (taps % 2) window_[taps] = window_[0];  // completes the last pair, and has no weight
    // A decoded frame is rarely in the cache any more. Fetch what the next two outputs add.
    const int advance = y + 1 < height_ ? down.first[y + 1] - down.first[y] : 0;
    const RowWindow window{
        .rows = window_.data(),
        .weights = &down.weights[y * down.stride],
        .pairs = (taps + 1) / 2,
        .two_byte_samples = layout_.depth > 8,
        .shift = down.bits + layout_.depth - 8 - kLevelBits,
        .prefetch_bytes = std::clamp(2 * advance, -kStripRows, kStripRows) * stride,
    };
    kernels_.filter_rows(&strip_[(y - top) * strip_width * channels_], window,
                         across.length * channels_);
  }
  const ptrdiff_t channel_stride = std::ssize(columns_) / channels_;
  kernels_.transpose_strip(columns_.data(), channel_stride, strip_.data(), strip_width, channels_);
  for (int channel = 0; channel < channels_; ++channel) {
    kernels_.filter_columns(&planes_[(plane + channel) * pixels_.size()],
                            &columns_[channel * channel_stride], across);
  }
}

void Resizer::write_strip(int top) {
  const int rows = std::min(kStripRows, height_ - top);
  if (!transpose_) kernels_.transpose_pixels(pixel_rows_.data(), pixels_.data(), padded_width_);
  const Rectangle area =
      transpose_ ? Rectangle{top, 0, rows, width_} : Rectangle{0, top, width_, rows};
  writer_.write_rgb(area, [&](uint8_t* rgb, ptrdiff_t stride) {
    kernels_.pack_pixels(rgb, stride, transpose_ ? pixels_.data() : pixel_rows_.data(),
                         transpose_ ? kStripRows : padded_width_, area.width, area.height);
  });
}

}  // namespace avdec
