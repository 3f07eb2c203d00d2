#include "augment/frame_editor.h"

#include "augment/tone_curves.h"

namespace avdec {

FrameEditor::FrameEditor(const std::vector<Operation>& operations, FrameShape shape,
                         const Kernels& kernels)
    : kernels_(augment_kernels_for(kernels)), shape_(shape), spare_plane_(shape.plane_bytes()) {
  for (const Operation& operation : operations) {
    steps_.push_back(
        {operation, operation.moves_pixels() ? make_warp(operation, shape, kernels) : nullptr});
  }
}

void FrameEditor::edit(uint8_t* frame) {
  frame_ = frame;
  for (const Step& step : steps_) perform(step);
  settled_planes();
}

void FrameEditor::perform(const Step& step) {
  // A higher amount would give the same bytes, by way of sums that could overflow.
  const double amount = std::clamp(step.operation.amount, -256.0, 256.0);
  const auto whole = static_cast<int>(amount);
  const auto factor = static_cast<float>(amount);
  const int count = shape_.plane_bytes();
  switch (step.operation.kind) {
    using enum OperationKind;
    case kAutoContrast:
    case kEqualize: {
      const auto planes = settled_planes();
      for (int c = 0; c < shape_.channels; ++c) {
        add_table(c, step.operation.kind == kEqualize
                         ? equalizing_table(planes[c], count)
                         : stretching_table(kernels_.summarize(planes[c], count)));
      }
      return;
    }
    case kInvert:
      return add_table(inverting_table(0));
    case kPosterize:
      return add_table(posterizing_table(whole));
    case kSolarize:
      return add_table(inverting_table(whole));
    case kSolarizeAdd:
      return add_table(shadow_lifting_table(whole));
    case kBrightness:
      return add_table(blending_table(0, factor));
    case kContrast:
      return add_table(blending_table(mean_gray_level(), factor));
    case kSaturation:
      return saturate(factor);
    case kSharpness:
      return sharpen(factor);
    case kHue:
      if (shape_.channels == 1) return;
      return kernels_.turn_hue(settled_planes().data(), count, std::fmod(factor, 1.f));
    case kRotate:
    case kShearX:
    case kShearY:
    case kTranslateX:
    case kTranslateY:
      return step.warp->apply(settled_planes()[0]);
  }
}

void FrameEditor::add_table(int channel, const ToneTable& table) {
  std::optional<ToneTable>& waiting = waiting_tables_[channel];
  waiting = waiting ? chained(*waiting, table) : table;
}

void FrameEditor::add_table(const ToneTable& table) {
  for (int c = 0; c < shape_.channels; ++c) add_table(c, table);
}

std::array<uint8_t*, 3> FrameEditor::settled_planes() {
  const auto planes = shape_.planes(frame_);
  for (int c = 0; c < shape_.channels; ++c) {
    if (waiting_tables_[c]) kernels_.look_up(planes[c], shape_.plane_bytes(), *waiting_tables_[c]);
    waiting_tables_[c].reset();
  }
  return planes;
}

const uint8_t* FrameEditor::gray_plane() {
  const auto planes = settled_planes();
  if (shape_.channels == 1) return planes[0];
  kernels_.make_gray(spare_plane_.data(), planes.data(), shape_.plane_bytes());
  return spare_plane_.data();
}

int FrameEditor::mean_gray_level() {
  const int count = shape_.plane_bytes();
  return static_cast<int>((kernels_.summarize(gray_plane(), count).sum + count / 2) / count);
}

void FrameEditor::saturate(float factor) {
  if (shape_.channels == 1) return;
  const uint8_t* gray = gray_plane();
  for (uint8_t* plane : shape_.planes(frame_)) {
    kernels_.blend(plane, gray, shape_.plane_bytes(), factor);
  }
}

// The outermost pixels have too few neighbours, and stay as they are.
void FrameEditor::sharpen(float factor) {
  const int width = shape_.width;
  if (width < 3 || shape_.height < 3) return;
  // The inner rows are taken as one run, and the ends of each are put right afterwards.
  const int first = width + 1, count = shape_.plane_bytes() - 2 * first;
  uint8_t* smoothed = spare_plane_.data();
  for (int c = 0; c < shape_.channels; ++c) {
    uint8_t* values = settled_planes()[c] + first;
    kernels_.smooth(smoothed, values, width, count);
    for (int i = width - 2; i < count; i += width) std::copy_n(values + i, 2, smoothed + i);
    kernels_.blend(values, smoothed, count, factor);
  }
}

}  // namespace avdec
