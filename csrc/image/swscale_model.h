// How swscale fills in chroma and rounds, so that the planes can be resized to the same effect.
//
// swscale's RGB is up to two levels darker than the matrix says, by an amount that depends on the
// format and the processor. Following it keeps a video equally bright at every size.
#pragma once

#include "image/kernels.h"

namespace avdec {

struct ChromaGrid {
  Subsampling across;
  Subsampling down;
};

// These take formats that have a planar layout.

// Linear between the samples, which lie where the format says.
ChromaGrid interpolated_chroma(const FrameFormat& format);

ChromaGrid swscale_chroma(const FrameFormat& format);

Rounding swscale_rounding(const FrameFormat& format, const Kernels& kernels);

}  // namespace avdec
