// Has swscale make planes of the stored size for another route, without losing their depth.
#pragma once

#include <memory>
#include <utility>

#include "image/route.h"
#include "image/swscaler.h"

namespace avdec {

class ReformatRoute : public Route {
 public:
  ReformatRoute(const FrameFormat& source, const FrameFormat& target, std::unique_ptr<Route> next)
      : swscaler_(source, target), next_(std::move(next)) {}

  void convert(const AVFrame& frame, uint8_t* picture) override {
    next_->convert(swscaler_.convert(frame), picture);
  }

 private:
  Swscaler swscaler_;
  std::unique_ptr<Route> next_;
};

}  // namespace avdec
