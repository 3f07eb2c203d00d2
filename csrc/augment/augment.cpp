#include "augment/augment.h"

#include <algorithm>

#include "augment/frame_editor.h"
#include "augment/noise.h"
#include "image/pixel_writer.h"

namespace avdec {
namespace {

PictureSpec spec_for(FrameShape shape, const OutputFormat& format) {
  PictureSpec spec;
  spec.width = shape.width;
  spec.height = shape.height;
  spec.output = format;
  return spec;
}

OutputFormat without_normalizing(OutputFormat format) {
  format.mean = {0, 0, 0};
  format.deviation = {1, 1, 1};
  return format;
}

void write_frame(PixelWriter& writer, const uint8_t* frame, FrameShape shape,
                 const AugmentKernels& kernels) {
  if (writer.is_planar()) {
    return writer.write_planes({0, 0, shape.width, shape.height}, frame, shape.width * shape.height,
                               shape.width);
  }
  for (int y = 0; y < shape.height; y += kStripRows) {
    const int rows = std::min(kStripRows, shape.height - y);
    // Whole rows follow each other without a gap.
    writer.write_rgb({0, y, shape.width, rows}, [&](uint8_t* rgb, ptrdiff_t) {
      kernels.join_rgb(rgb, shape.planes(frame + y * shape.width).data(), rows * shape.width);
    });
  }
}

// Fills one box of each frame that it is given with new noise.
class Eraser {
 public:
  Eraser(const Erasure& erasure, FrameShape shape, const ClipOutput& output, const Kernels& kernels)
      : box_(erasure.box),
        noise_(erasure.seed, output.is_normalized ? NoiseScale::kStandard : NoiseScale::kPixels),
        writer_(spec_for(shape, without_normalizing(output.format)), kernels),
        row_(shape.channels * box_.width) {}

  void erase(uint8_t* picture) {
    writer_.begin(picture);
    for (int y = box_.y; y < box_.y + box_.height; ++y) {
      noise_.fill(row_.data(), row_.size());
      writer_.write_planes({box_.x, y, box_.width, 1}, row_.data(), box_.width, 0);
    }
  }

 private:
  Rectangle box_;
  Noise noise_;
  PixelWriter writer_;
  Buffer<float> row_;  // of each channel in turn
};

}  // namespace

void augment_clip(const ClipOutput& output, uint8_t* clip, ptrdiff_t frame_count, FrameShape shape,
                  const Augmentation& augmentation, const Kernels& kernels) {
  FrameEditor editor(augmentation.operations, shape, kernels);
  PixelWriter writer(spec_for(shape, output.format), kernels);
  std::vector<Eraser> erasers;
  for (const Erasure& erasure : augmentation.erasures) {
    erasers.emplace_back(erasure, shape, output, kernels);
  }
  for (ptrdiff_t frame_index = 0; frame_index < frame_count; ++frame_index) {
    uint8_t* frame = clip + frame_index * shape.frame_bytes();
    uint8_t* picture = output.first_frame + frame_index * output.frame_stride;
    editor.edit(frame);
    writer.begin(picture);
    write_frame(writer, frame, shape, augment_kernels_for(kernels));
    for (Eraser& eraser : erasers) eraser.erase(picture);
  }
}

}  // namespace avdec
