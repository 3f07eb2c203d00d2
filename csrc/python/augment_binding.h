// What has been drawn for some clips, together with the array that they are finished into.
#pragma once

#include "augment/augment.h"
#include "python/bindings.h"

namespace avdec {

struct ClipAugmentations {
  struct Clip {
    Augmentation augmentation;
    ClipOutput output;
  };

  py::array outs;  // keeps the outputs alive
  std::vector<Clip> clips;
  ptrdiff_t frame_count;
  FrameShape shape;

  // Of the decoded clips, which are NCHW bytes, one after the other.
  size_t decoded_bytes() const {
    return clips.size() * frame_count * shape.channels * shape.width * shape.height;
  }

  // Overwrites `decoded`. It needs no GIL.
  void apply(uint8_t* decoded) const {
    for (const Clip& clip : clips) {
      augment_clip(clip.output, decoded, frame_count, shape, clip.augmentation,
                   *usable_kernels().front());
      decoded += decoded_bytes() / clips.size();
    }
  }
};

}  // namespace avdec
