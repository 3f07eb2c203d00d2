#include "image/picture_converter.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "ffmpeg/handles.h"
#include "image/orientation.h"

namespace avdec {
namespace {

struct Taps {
  int first;
  std::vector<float> weights;
};

std::vector<Taps> make_taps(int begin, int length, int outputs, Interpolation interpolation) {
  const bool cubic = interpolation == Interpolation::kBicubic;
  const double scale = double(length) / outputs, stretch = std::max(scale, 1.0);
  const double support = (cubic ? 2 : 1) * stretch;
  std::vector<Taps> all;
  for (int i = 0; i < outputs; ++i) {
    const double centre = (i + 0.5) * scale;
    const int first = std::max(int(centre - support + 0.5), 0);
    Taps taps{begin + first, {}};
    float sum = 0;
    for (int j = first; j < std::min(int(centre + support + 0.5), length); ++j) {
      const double x = std::abs(j + 0.5 - centre) / stretch;
      const double near = (1.5 * x - 2.5) * x * x + 1, far = ((x - 5) * x + 8) * x * -0.5 + 2;
      sum += taps.weights.emplace_back(!cubic ? std::max(1 - x, 0.0) : x < 1 ? near : far);
    }
    for (float& weight : taps.weights) weight /= sum;
    all.push_back(std::move(taps));
  }
  return all;
}

}  // namespace

class PictureConverter::Route {
 public:
  const AVFrame& to_rgb(const AVFrame& frame, const PictureSpec& spec) {
    ff::av_frame_unref(source_.get());
    ff::av_frame_unref(rgb_.get());
    check_allocation(ff::av_frame_ref(source_.get(), &frame));
    source_->color_trc = AVCOL_TRC_UNSPECIFIED;
    source_->color_primaries = AVCOL_PRI_UNSPECIFIED;
    check_allocation(ff::av_frame_copy_props(rgb_.get(), source_.get()));
    rgb_->format = AV_PIX_FMT_RGB24;
    rgb_->width = spec.stored_width;
    rgb_->height = spec.stored_height;
    scaler_->flags = SWS_BILINEAR;
    scaler_->threads = 1;
    const int status = ff::sws_scale_frame(scaler_.get(), rgb_.get(), source_.get());
    if (status < 0) {
      throw Error(ErrorKind::kDamagedMedia, "cannot convert to RGB: ", ff::describe(status));
    }
    return *rgb_;
  }

 private:
  Owned<SwsContext> scaler_ = own(ff::sws_alloc_context());
  Owned<AVFrame> source_ = make_frame();
  Owned<AVFrame> rgb_ = make_frame();
};

PictureConverter::PictureConverter(const PictureSpec& spec) : spec_(spec) {}
PictureConverter::PictureConverter(PictureConverter&&) noexcept = default;
PictureConverter& PictureConverter::operator=(PictureConverter&&) noexcept = default;
PictureConverter::~PictureConverter() = default;

void PictureConverter::convert(const AVFrame& frame, uint8_t* rgb) {
  if (!route_) route_ = std::make_unique<Route>();
  const AVFrame& full = route_->to_rgb(frame, spec_);
  const Rectangle crop = stored_crop(spec_);
  const Orientation turn = spec_.orientation;
  const int width = turn.transpose ? spec_.height : spec_.width;
  const int height = turn.transpose ? spec_.width : spec_.height;
  if (turn == Orientation{} && width == crop.width && height == crop.height) {
    for (ptrdiff_t y = 0; y < height; ++y) {
      std::memcpy(rgb + y * width * 3, full.data[0] + (crop.y + y) * full.linesize[0] + crop.x * 3,
                  width * 3);
    }
    return;
  }
  const auto columns = make_taps(0, crop.width, width, spec_.interpolation);
  const auto rows = make_taps(crop.y, crop.height, height, spec_.interpolation);
  std::vector<float> line(crop.width * 3);
  for (int y = 0; y < height; ++y) {
    std::ranges::fill(line, 0.0f);
    ptrdiff_t row = rows[y].first;
    for (const float weight : rows[y].weights) {
      const uint8_t* source = full.data[0] + row++ * full.linesize[0] + crop.x * 3;
      for (size_t i = 0; i < line.size(); ++i) line[i] += weight * source[i];
    }
    for (int x = 0; x < width; ++x) {
      ptrdiff_t out_x = turn.transpose ? y : x, out_y = turn.transpose ? x : y;
      if (turn.flip_x) out_x = spec_.width - 1 - out_x;
      if (turn.flip_y) out_y = spec_.height - 1 - out_y;
      for (int channel = 0; channel < 3; ++channel) {
        float sum = 0.5f;
        int column = columns[x].first;
        for (const float weight : columns[x].weights) sum += weight * line[column++ * 3 + channel];
        rgb[(out_y * spec_.width + out_x) * 3 + channel] = uint8_t(std::clamp(sum, 0.0f, 255.0f));
      }
    }
  }
}

}  // namespace avdec
