// The routes that work in floats: for samples of more than 8 bits, and for gray and YUV outputs.
#pragma once

#include "image/route.h"

namespace avdec {

// False where RGB bytes would lose nothing that the output can hold.
bool needs_floats(const PictureSpec& spec, const FrameFormat& format);

std::unique_ptr<Route> choose_float_route(const PictureSpec& spec, const FrameFormat& format,
                                          const Kernels& kernels);

}  // namespace avdec
