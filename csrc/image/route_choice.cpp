#include "image/route_choice.h"

#include "image/byte_route.h"
#include "image/float_route.h"
#include "image/reformat_route.h"
#include "image/tone_map.h"
#include "image/two_pass_resizer.h"

namespace avdec {
namespace {

FrameFormat as_deep_planes(FrameFormat format, const PictureSpec& spec) {
  format.width = spec.stored_width;
  format.height = spec.stored_height;
  format.pixel_format = AV_PIX_FMT_YUV444P14;
  if (format.matrix == AVCOL_SPC_UNSPECIFIED) format.matrix = AVCOL_SPC_BT2020_NCL;
  return format;
}

// Makes the upright picture at its full size, as another library would hand it to torch.
class TwoPassRoute : public Route {
 public:
  TwoPassRoute(const PictureSpec& spec, const FrameFormat& format, const Kernels& kernels)
      : resizer_(spec, kernels), row_bytes_(ptrdiff_t{3} * spec.crop.width) {
    PictureSpec whole = spec;
    whole.width = spec.crop.width;
    whole.height = spec.crop.height;
    whole.bars = {};
    whole.output = {};
    converter_ = choose_route(whole, format, kernels);
    rgb_.resize(whole.picture_bytes());
  }

  void convert(const AVFrame& frame, uint8_t* picture) override {
    converter_->convert(frame, rgb_.data());
    resizer_.resize({rgb_.data(), 1, row_bytes_}, picture);
  }

 private:
  TwoPassResizer resizer_;
  ptrdiff_t row_bytes_;
  std::unique_ptr<Route> converter_;
  Buffer<uint8_t> rgb_;
};

}  // namespace

std::unique_ptr<Route> choose_route(const PictureSpec& spec, const FrameFormat& format,
                                    const Kernels& kernels) {
  if (spec.rounds_each_pass && spec.resizes()) {
    return std::make_unique<TwoPassRoute>(spec, format, kernels);
  }
  if (maps_tones(spec, format) && !has_stored_planes(format, spec)) {
    const FrameFormat planes = as_deep_planes(format, spec);
    return std::make_unique<ReformatRoute>(format, planes, choose_route(spec, planes, kernels));
  }
  if (needs_floats(spec, format)) return choose_float_route(spec, format, kernels);
  return choose_byte_route(spec, format, kernels);
}

}  // namespace avdec
