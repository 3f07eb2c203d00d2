#include "image/route_choice.h"

#include "image/byte_route.h"
#include "image/float_route.h"
#include "image/reformat_route.h"
#include "image/tone_map.h"

namespace avdec {
namespace {

FrameFormat as_deep_planes(FrameFormat format, const PictureSpec& spec) {
  format.width = spec.stored_width;
  format.height = spec.stored_height;
  format.pixel_format = AV_PIX_FMT_YUV444P14;
  if (format.matrix == AVCOL_SPC_UNSPECIFIED) format.matrix = AVCOL_SPC_BT2020_NCL;
  return format;
}

}  // namespace

std::unique_ptr<Route> choose_route(const PictureSpec& spec, const FrameFormat& format,
                                    const Kernels& kernels) {
  if (maps_tones(spec, format) && !has_stored_planes(format, spec)) {
    const FrameFormat planes = as_deep_planes(format, spec);
    return std::make_unique<ReformatRoute>(format, planes, choose_route(spec, planes, kernels));
  }
  if (needs_floats(spec, format)) return choose_float_route(spec, format, kernels);
  return choose_byte_route(spec, format, kernels);
}

}  // namespace avdec
