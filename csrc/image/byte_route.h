// The routes that work in integers, for outputs that lose nothing by way of RGB bytes.
#pragma once

#include "image/route.h"

namespace avdec {

std::unique_ptr<Route> choose_byte_route(const PictureSpec& spec, const FrameFormat& format,
                                         const Kernels& kernels);

}  // namespace avdec
