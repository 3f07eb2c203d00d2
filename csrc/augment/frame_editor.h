// Does a clip's operations to one frame of bytes at a time, which stays in the cache meanwhile.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "augment/kernels.h"
#include "augment/operation.h"
#include "augment/warp.h"
#include "image/buffer.h"

namespace avdec {

class FrameEditor {
 public:
  FrameEditor(const std::vector<Operation>& operations, FrameShape shape, const Kernels& kernels);

  void edit(uint8_t* frame);

 private:
  struct Step {
    Operation operation;
    std::unique_ptr<Warp> warp;  // if it moves pixels
  };

  void perform(const Step& step);

  // Tables are chained, and looked up only once something needs the pixels.
  void add_table(int channel, const ToneTable& table);
  void add_table(const ToneTable& table);
  std::array<uint8_t*, 3> settled_planes();

  const uint8_t* gray_plane();
  int mean_gray_level();
  void saturate(float factor);
  void sharpen(float factor);

  const AugmentKernels& kernels_;
  FrameShape shape_;
  std::vector<Step> steps_;
  Buffer<uint8_t> spare_plane_;

  uint8_t* frame_ = nullptr;
  std::optional<ToneTable> waiting_tables_[3];
};

}  // namespace avdec
