#include "image/pixel_writer.h"

#include <algorithm>
#include <optional>
#include <utility>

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

PixelWriter::PixelWriter(const PictureSpec& spec, const Kernels& kernels, float bar_value)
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
    from_floats_[plane] = scaling_for(format_, 1, channel);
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

void PixelWriter::write_byte_planes(const uint8_t* planes) {
  const int count = width_ * height_;
  for (int c = 0; c < channels_; ++c) {
    const uint8_t* plane = planes + ptrdiff_t{count} * source_of(c);
    if (format_.type == SampleType::kUint8) {
      std::copy_n(plane, count, address(c, 0, 0));
    } else {
      kernels_.store_bytes(address(c, 0, 0), plane, count, from_bytes_[c]);
    }
  }
}

Rectangle PixelWriter::within_bars(Rectangle area) const {
  return {area.x + bars_.left, area.y + bars_.top, area.width, area.height};
}

uint8_t* PixelWriter::address(int channel, int x, int y) const {
  return picture_ + channel * format_.plane_stride + (ptrdiff_t{y} * width_ + x) * pixel_bytes_;
}

PixelWriter::Rows PixelWriter::rows_for_rgb(const Rectangle& area) {
  if (has_packed_bytes()) return {address(0, area.x, area.y), width_ * pixel_bytes_};
  return {with_room(rgb_, size_t{3} * area.width * area.height), ptrdiff_t{3} * area.width};
}

void PixelWriter::finish_rgb(Rectangle area, Rows rows) {
  if (has_packed_bytes() && format_.color == Color::kRgb) return;
  if (area.width == width_) {  // the rows follow each other without a gap
    area.width *= std::exchange(area.height, 1);
  }
  for (int y = 0; y < area.height; ++y) {
    store_rgb_row(rows.first + y * rows.stride, area.x, area.y + y, area.width);
  }
}

void PixelWriter::store_rgb_row(uint8_t* rgb, int x, int y, int width) {
  if (!is_planar_) {
    if (format_.color == Color::kBgr) kernels_.swap_red_blue(rgb, width);
    if (!has_packed_bytes()) kernels_.store_bytes(address(0, x, y), rgb, 3 * width, from_bytes_[0]);
    return;
  }
  const bool needs_scaling = format_.type != SampleType::kUint8;
  uint8_t* planes[3];
  for (int c = 0; c < 3; ++c) {
    planes[source_of(c)] =
        needs_scaling ? with_room(split_, size_t{3} * width) + c * width : address(c, x, y);
  }
  kernels_.split_rgb(planes, rgb, width);
  for (int c = 0; needs_scaling && c < 3; ++c) {
    kernels_.store_bytes(address(c, x, y), planes[source_of(c)], width, from_bytes_[c]);
  }
}

void PixelWriter::store_planes(const Rectangle& area, const float* planes, ptrdiff_t plane_stride,
                               ptrdiff_t row_stride) {
  for (int y = 0; y < area.height; ++y) {
    const float* rows[3] = {};
    for (int c = 0; c < channels_; ++c) {
      rows[c] = planes + source_of(c) * plane_stride + y * row_stride;
      if (!is_planar_) continue;
      kernels_.store_floats(address(c, area.x, area.y + y), rows[c], area.width, from_floats_[c]);
    }
    if (is_planar_) continue;
    float* pixels = with_room(interleaved_, size_t{3} * area.width);
    kernels_.interleave_floats(pixels, rows, area.width);
    kernels_.store_floats(address(0, area.x, area.y + y), pixels, 3 * area.width, from_floats_[0]);
  }
}

}  // namespace avdec
