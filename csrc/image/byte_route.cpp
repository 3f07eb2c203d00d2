#include "image/byte_route.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "image/orientation.h"
#include "image/pixel_writer.h"
#include "image/resizer.h"
#include "image/row_converter.h"
#include "image/swscaler.h"
#include "image/tone_map.h"

namespace avdec {
namespace {

bool only_crops(const PictureSpec& spec) {
  return !spec.resizes() && spec.orientation == Orientation{} && !spec.flip;
}

// Resizes the planes, and converts only the output's pixels.
class PlanarRoute : public Route {
 public:
  PlanarRoute(const PictureSpec& spec, const FrameFormat& format, const Kernels& kernels)
      : resizer_(spec, kernels, format) {}

  void convert(const AVFrame& frame, uint8_t* picture) override { resizer_.resize(frame, picture); }

 private:
  Resizer resizer_;
};

// Converts rows as they are needed: into the output, or into a ring that stays in the cache.
class RowRoute : public Route {
 public:
  RowRoute(const PictureSpec& spec, const RowConverter& converter, const Kernels& kernels)
      : converter_(converter), crop_(stored_crop(spec)), writer_(spec, kernels) {
    if (only_crops(spec)) return;
    resizer_.emplace(spec, kernels);
    ring_stride_ = round_up(3 * crop_.width, kCacheLineBytes);
    ring_rows_.resize(resizer_->window_rows());
    ring_.resize(ring_rows_.size() * ring_stride_);
  }

  void convert(const AVFrame& frame, uint8_t* picture) override {
    if (resizer_) {
      std::ranges::fill(ring_rows_, -1);
      return resizer_->resize([&](int row) { return row_in_ring(frame, row); }, picture);
    }
    writer_.write_picture(picture, [&](int y, uint8_t* rgb) {
      converter_.convert(frame, crop_.x, crop_.y + y, crop_.width, rgb);
    });
  }

 private:
  const uint8_t* row_in_ring(const AVFrame& frame, int row) {
    const int slot = row % static_cast<int>(ring_rows_.size());
    uint8_t* rgb = &ring_[slot * ring_stride_];
    if (ring_rows_[slot] != row) converter_.convert(frame, crop_.x, row, crop_.width, rgb);
    ring_rows_[slot] = row;
    return rgb;
  }

  RowConverter converter_;
  Rectangle crop_;
  PixelWriter writer_;
  std::optional<Resizer> resizer_;
  Buffer<uint8_t> ring_;
  size_t ring_stride_ = 0;
  std::vector<int> ring_rows_;  // which row each slot holds
};

// A quarter turn, as of a phone held upright. 4:2:0 stays 4:2:0 when its planes are transposed,
// and they are half the size of the RGB picture.
class QuarterTurnRoute : public Route {
 public:
  QuarterTurnRoute(const PictureSpec& spec, const RowConverter& converter, const Kernels& kernels)
      : converter_(converter),
        kernels_(kernels),
        turn_(spec.orientation),
        crop_(stored_crop(spec)),
        top_(crop_.y & ~1),
        bottom_(round_up(crop_.y + crop_.height, 2)),
        writer_(spec, kernels) {
    turn_.flip_x ^= spec.flip;
    for (int plane = 0; plane < 3; ++plane) {
      const int shift = plane > 0;
      band_->linesize[plane] = round_up((bottom_ - top_) >> shift, kCacheLineBytes);
      planes_[plane].resize(size_t{kBandColumns} * band_->linesize[plane] >> shift);
      band_->data[plane] = planes_[plane].data();
    }
  }

  void convert(const AVFrame& frame, uint8_t* picture) override {
    const int right = crop_.x + crop_.width;
    const int skipped = turn_.flip_x ? bottom_ - crop_.y - crop_.height : crop_.y - top_;
    writer_.begin(picture);
    for (int left = crop_.x & ~1; left < right; left += kBandColumns) {
      const int end = std::min(left + kBandColumns, right);
      fill_band(frame, left, end - left);
      for (int x = std::max(left, crop_.x); x < end; ++x) {
        const int row = turn_.flip_y ? right - 1 - x : x - crop_.x;
        writer_.write_rgb({0, row, crop_.height, 1}, [&](uint8_t* rgb, ptrdiff_t) {
          converter_.convert(*band_, skipped, x - left, crop_.height, rgb);
        });
      }
    }
  }

 private:
  static constexpr int kBandColumns = 256;

  void fill_band(const AVFrame& frame, int left, int columns) {
    for (int plane = 0; plane < 3; ++plane) {
      const int shift = plane > 0;
      const ptrdiff_t stride = frame.linesize[plane];
      const int first_row = (turn_.flip_x ? bottom_ - 1 : top_) >> shift;
      kernels_.transpose_bytes(band_->data[plane], band_->linesize[plane],
                               frame.data[plane] + first_row * stride + (left >> shift),
                               turn_.flip_x ? -stride : stride, AV_CEIL_RSHIFT(columns, shift),
                               (bottom_ - top_) >> shift);
    }
  }

  RowConverter converter_;
  const Kernels& kernels_;
  Orientation turn_;
  Rectangle crop_;
  int top_;  // the crop's rows, widened to whole chroma samples
  int bottom_;
  PixelWriter writer_;
  Buffer<uint8_t> planes_[3];
  Owned<AVFrame> band_ = make_frame();  // borrows them
};

// Has swscale convert the whole frame, which it can for any format.
class SwscaleRoute : public Route {
 public:
  SwscaleRoute(const PictureSpec& spec, const FrameFormat& format, const Kernels& kernels)
      : swscaler_(format, as_rgb(format, spec.stored_width, spec.stored_height)),
        crop_(stored_crop(spec)),
        is_whole_(crop_ == Rectangle{0, 0, spec.stored_width, spec.stored_height}),
        writer_(spec, kernels) {
    if (!only_crops(spec)) resizer_.emplace(spec, kernels);
  }

  void convert(const AVFrame& frame, uint8_t* picture) override {
    if (!resizer_ && is_whole_ && writer_.is_plain_rgb() && swscaler_.can_write_to(picture)) {
      return swscaler_.convert(frame, picture);
    }
    const AVFrame& whole = swscaler_.convert(frame);
    const auto rows = [&](ptrdiff_t row) {
      return whole.data[0] + row * whole.linesize[0] + ptrdiff_t{3} * crop_.x;
    };
    if (resizer_) return resizer_->resize(rows, picture);
    writer_.write_picture(picture, [&](int y, uint8_t* rgb) {
      std::memcpy(rgb, rows(crop_.y + y), size_t{3} * crop_.width);
    });
  }

 private:
  Swscaler swscaler_;
  Rectangle crop_;
  bool is_whole_;
  PixelWriter writer_;
  std::optional<Resizer> resizer_;
};

// Tone-maps all of the crop, and then resizes that.
class PreciseToneMapRoute : public Route {
 public:
  PreciseToneMapRoute(const PictureSpec& spec, const FrameFormat& format, const Kernels& kernels)
      : crop_(stored_crop(spec)),
        mapper_(crop_alone(spec), kernels, format),
        resizer_(spec, kernels),
        mapped_(size_t{3} * crop_.width * crop_.height) {}

  void convert(const AVFrame& frame, uint8_t* picture) override {
    mapper_.resize(frame, mapped_.data());
    resizer_.resize([&](int row) { return &mapped_[size_t{3} * crop_.width * (row - crop_.y)]; },
                    picture);
  }

 private:
  Rectangle crop_;
  Resizer mapper_;
  Resizer resizer_;
  Buffer<uint8_t> mapped_;
};

}  // namespace

std::unique_ptr<Route> choose_byte_route(const PictureSpec& spec, const FrameFormat& format,
                                         const Kernels& kernels) {
  if (maps_tones(spec, format)) {
    if (spec.precise && spec.resizes())
      return std::make_unique<PreciseToneMapRoute>(spec, format, kernels);
    return std::make_unique<PlanarRoute>(spec, format, kernels);
  }
  if (has_stored_planes(format, spec)) {
    // The nearest pixel has to be that of the whole picture in every bit.
    const bool converts_first = spec.precise || spec.interpolation == Interpolation::kNearest;
    if (spec.resizes() && !converts_first)
      return std::make_unique<PlanarRoute>(spec, format, kernels);
    if (const auto converter = RowConverter::matching_swscale(format, kernels)) {
      const bool has_square_chroma =
          planar_layout(format.pixel_format)->chroma_shift_y == 1 && !format.interlaced;
      if (spec.orientation.transpose && !spec.resizes() && has_square_chroma) {
        return std::make_unique<QuarterTurnRoute>(spec, *converter, kernels);
      }
      return std::make_unique<RowRoute>(spec, *converter, kernels);
    }
  }
  return std::make_unique<SwscaleRoute>(spec, format, kernels);
}

}  // namespace avdec
