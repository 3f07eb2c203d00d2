#include "image/pixel_writer.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <optional>

namespace avdec {
namespace {

// From values of which `white` is the highest. Without a `channel`, the three take turns.
Scaling scaling_for(const OutputFormat& format, double white, std::optional<int> channel) {
  const double highest = format.keeps_codes                   ? 1
                         : format.type == SampleType::kUint8  ? UINT8_MAX
                         : format.type == SampleType::kUint16 ? UINT16_MAX
                                                              : 1;
  Scaling scaling{.type = format.type};
  for (int i = 0; i < Scaling::kLength; ++i) {
    const int c = channel.value_or(i % 3);
    scaling.factors[i] = static_cast<float>(highest / white / format.deviation[c]);
    scaling.offsets[i] = static_cast<float>(0 - format.mean[c] / format.deviation[c]);
  }
  return scaling;
}

template <typename T>
T* with_room(Buffer<T>& buffer, size_t count) {
  if (buffer.size() < count) buffer.resize(count);
  return buffer.data();
}

}  // namespace

PixelWriter::PixelWriter(const PictureSpec& spec, const Kernels& kernels, float bar_value,
                         double float_white)
    : kernels_(kernels),
      format_(spec.output),
      bars_(spec.bars),
      width_(spec.outer_width()),
      height_(spec.outer_height()),
      channels_(format_.color == Color::kGray ? 1 : 3),
      is_planar_(channels_ == 1 || format_.plane_stride != 0),
      pixel_bytes_(bytes_of(format_.type) * (is_planar_ ? 1 : 3)),
      bar_row_(bars_ == Bars{} ? 0 : width_, bar_value) {
  for (int plane = 0; plane < 3; ++plane) {
    const auto channel = is_planar_ ? std::optional(plane) : std::nullopt;
    from_bytes_[plane] = scaling_for(format_, UINT8_MAX, channel);
    from_floats_[plane] = scaling_for(format_, float_white, channel);
  }
}

void PixelWriter::begin(uint8_t* picture) {
  picture_ = picture;
  for (const Rectangle& bar : {Rectangle{0, 0, width_, bars_.top},
                               Rectangle{0, height_ - bars_.bottom, width_, bars_.bottom},
                               Rectangle{0, 0, bars_.left, height_},
                               Rectangle{width_ - bars_.right, 0, bars_.right, height_}}) {
    if (bar.width > 0) store_planes(bar, bar_row_.data(), 0, 0);
  }
}

bool PixelWriter::is_plain_rgb() const {
  return has_packed_bytes() && format_.color == Color::kRgb && bars_ == Bars{};
}

Rectangle PixelWriter::within_bars(Rectangle area) const {
  return {area.x + bars_.left, area.y + bars_.top, area.width, area.height};
}

PixelWriter::Canvas PixelWriter::canvas_for(const Rectangle& area) {
  if (!format_.patches.side) {
    return {picture_ + (ptrdiff_t{area.y} * width_ + area.x) * pixel_bytes_, format_.plane_stride,
            width_ * pixel_bytes_};
  }
  const ptrdiff_t row_bytes = area.width * pixel_bytes_, plane_bytes = row_bytes * area.height;
  return {with_room(uncut_, 3 * plane_bytes), plane_bytes, row_bytes};
}

void PixelWriter::cut_into_patches(const Rectangle& area, const Canvas& canvas) const {
  const auto [side, merge] = format_.patches;
  const ptrdiff_t patch_stride = 3 * format_.plane_stride, row_stride = side * pixel_bytes_;
  const ptrdiff_t block_stride = merge * merge * patch_stride;
  const int right = area.x + area.width, bottom = area.y + area.height;
  for (int row = area.y / side; row * side < bottom; ++row) {
    const int y = std::max(area.y, row * side), rows = std::min(bottom, (row + 1) * side) - y;
    uint8_t* const first_block = picture_ + row / merge * (width_ / side / merge) * block_stride +
                                 row % merge * merge * patch_stride + y % side * row_stride;
    for (int column = area.x / side; column * side < right; ++column) {
      const int x = std::max(area.x, column * side);
      const int row_bytes = (std::min(right, (column + 1) * side) - x) * bytes_of(format_.type);
      uint8_t* const target = first_block + column / merge * block_stride +
                              column % merge * patch_stride + (x - column * side) * pixel_bytes_;
      for (int c = 0; c < 3; ++c) {
        const uint8_t* source = canvas.row(c, y - area.y) + (x - area.x) * pixel_bytes_;
        kernels_.copy_tile(target + c * format_.plane_stride, row_stride,
                           {source, canvas.row_stride, row_bytes, rows, block_stride});
      }
    }
  }
  hwy::FlushStream();
}

template <typename Store>
void PixelWriter::store_rows(const Rectangle& area, bool has_gaps, Store store) {
  const Canvas canvas = canvas_for(area);
  if (!has_gaps && canvas.row_stride == area.width * pixel_bytes_) {
    store(canvas, 0, area.width * area.height);
  } else {
    for (int y = 0; y < area.height; ++y) store(canvas, y, area.width);
  }
  if (format_.patches.side) cut_into_patches(area, canvas);
}

PixelWriter::Rows PixelWriter::rows_for_rgb(const Rectangle& area) {
  if (has_packed_bytes()) return {canvas_for(area).corner, width_ * pixel_bytes_};
  return {with_room(rgb_, size_t{3} * area.width * area.height), ptrdiff_t{3} * area.width};
}

void PixelWriter::finish_rgb(const Rectangle& area, Rows rows) {
  if (has_packed_bytes() && format_.color == Color::kRgb) return;
  store_rows(area, /*has_gaps=*/false, [&](const Canvas& canvas, int y, int count) {
    store_rgb_row(canvas, y, rows.first + y * rows.stride, count);
  });
}

void PixelWriter::store_rgb_row(const Canvas& canvas, int y, uint8_t* rgb, int width) {
  if (!is_planar_) {
    if (format_.color == Color::kBgr) kernels_.swap_red_blue(rgb, width);
    if (!has_packed_bytes()) kernels_.store_bytes(canvas.row(0, y), rgb, 3 * width, from_bytes_[0]);
    return;
  }
  const bool needs_scaling = format_.type != SampleType::kUint8;
  uint8_t* planes[3];
  for (int c = 0; c < 3; ++c) {
    planes[source_of(c)] =
        needs_scaling ? with_room(split_, size_t{3} * width) + c * width : canvas.row(c, y);
  }
  kernels_.split_rgb(planes, rgb, width);
  for (int c = 0; needs_scaling && c < 3; ++c) {
    kernels_.store_bytes(canvas.row(c, y), planes[source_of(c)], width, from_bytes_[c]);
  }
}

void PixelWriter::store_planes(const Rectangle& area, const uint8_t* planes, ptrdiff_t plane_stride,
                               ptrdiff_t row_stride) {
  store_rows(area, row_stride != area.width, [&](const Canvas& canvas, int y, int count) {
    for (int c = 0; c < channels_; ++c) {
      const uint8_t* row = planes + source_of(c) * plane_stride + y * row_stride;
      if (format_.type == SampleType::kUint8) {
        std::copy_n(row, count, canvas.row(c, y));
      } else {
        kernels_.store_bytes(canvas.row(c, y), row, count, from_bytes_[c]);
      }
    }
  });
}

void PixelWriter::store_planes(const Rectangle& area, const float* planes, ptrdiff_t plane_stride,
                               ptrdiff_t row_stride) {
  // Row by row, so that what is interleaved stays in the first cache.
  store_rows(area, /*has_gaps=*/true, [&](const Canvas& canvas, int y, int count) {
    const float* rows[3] = {};
    for (int c = 0; c < channels_; ++c) {
      rows[c] = planes + source_of(c) * plane_stride + y * row_stride;
      if (is_planar_) kernels_.store_floats(canvas.row(c, y), rows[c], count, from_floats_[c]);
    }
    if (is_planar_) return;
    float* pixels = with_room(interleaved_, size_t{3} * count);
    kernels_.interleave_floats(pixels, rows, count);
    kernels_.store_floats(canvas.row(0, y), pixels, 3 * count, from_floats_[0]);
  });
}

}  // namespace avdec
