// What was drawn for a clip, and the frames that it is done to.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "image/picture_spec.h"

namespace avdec {

// Beside each is what its amount means.
enum class OperationKind {
  kAutoContrast,
  kEqualize,
  kInvert,
  kPosterize,    // the bits to keep
  kSolarize,     // the lowest level to invert
  kSolarizeAdd,  // the levels to add to those below 128
  kBrightness,   // a factor, as for the next three
  kContrast,
  kSaturation,
  kSharpness,
  kHue,         // turns
  kRotate,      // degrees anticlockwise, round the middle
  kShearX,      // pixels to the left for each row from the top
  kShearY,      // pixels up for each column from the left
  kTranslateX,  // widths to the left
  kTranslateY,  // heights up
};

struct Operation {
  OperationKind kind;
  double amount = 0;
  bool is_bicubic = false;  // or else bilinear, if it moves pixels

  bool moves_pixels() const { return kind >= OperationKind::kRotate; }
};

// A box that is filled with noise on every frame.
struct Erasure {
  Rectangle box;
  uint64_t seed = 0;
};

// Of consecutive planes of bytes: red, green and blue, or gray.
struct FrameShape {
  int channels = 0;
  int width = 0;
  int height = 0;

  int plane_bytes() const { return width * height; }
  ptrdiff_t frame_bytes() const { return ptrdiff_t{channels} * plane_bytes(); }

  // A gray frame's one plane stands for all three.
  template <typename Byte>
  std::array<Byte*, 3> planes(Byte* first) const {
    const ptrdiff_t stride = channels == 1 ? 0 : plane_bytes();
    return {first, first + stride, first + 2 * stride};
  }
};

}  // namespace avdec
