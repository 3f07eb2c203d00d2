// The routes that work in floats: for samples of more than 8 bits, and for gray and YUV outputs.
#pragma once

#include "image/route.h"

namespace avdec {

// What such frames have, or get, as 4:2:0.
YuvCoding yuv_coding_of(const FrameFormat& format);

// False where RGB bytes would lose nothing that the output can hold.
bool needs_floats(const PictureSpec& spec, const FrameFormat& format);

std::unique_ptr<Route> choose_float_route(const PictureSpec& spec, const FrameFormat& format,
                                          const Kernels& kernels);

}  // namespace avdec
