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

// Linear between the samples, which lie where the format says. It has a sample layout.
ChromaGrid interpolated_chroma(const FrameFormat& format);

// These take formats that have a planar layout.

ChromaGrid swscale_chroma(const FrameFormat& format);

Rounding swscale_rounding(const FrameFormat& format, const Kernels& kernels);

}  // namespace avdec
