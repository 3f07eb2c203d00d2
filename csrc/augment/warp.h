// The operations that move pixels. Where each comes from is worked out once for all frames.
//
// An output pixel whose centre comes from outside the frame is gray. Any other is a weighted sum of
// its neighbours there, and a neighbour outside the frame is the nearest pixel inside.
#pragma once

#include <memory>

#include "augment/kernels.h"
#include "augment/operation.h"

namespace avdec {

class Warp {
 public:
  virtual ~Warp() = default;
  virtual void apply(uint8_t* frame) = 0;
};

std::unique_ptr<Warp> make_warp(const Operation& operation, FrameShape shape,
                                const Kernels& kernels);

}  // namespace avdec
