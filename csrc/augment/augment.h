// From a clip of bytes and what was drawn for it to the finished sample.
#pragma once

#include <vector>

#include "augment/operation.h"
#include "image/kernels.h"

namespace avdec {

struct Augmentation {
  std::vector<Operation> operations;
  std::vector<Erasure> erasures;  // each within the frame
};

struct ClipOutput {
  uint8_t* first_frame = nullptr;
  ptrdiff_t frame_stride = 0;  // in bytes
  OutputFormat format;
  bool is_normalized = false;
};

// `clip` holds the frames one after another, and is overwritten.
void augment_clip(const ClipOutput& output, uint8_t* clip, ptrdiff_t frame_count, FrameShape shape,
                  const Augmentation& augmentation, const Kernels& kernels);

}  // namespace avdec
