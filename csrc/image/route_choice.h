// The choice between the routes.
#pragma once

#include "image/route.h"

namespace avdec {

std::unique_ptr<Route> choose_route(const PictureSpec& spec, const FrameFormat& format,
                                    const Kernels& kernels);

}  // namespace avdec
