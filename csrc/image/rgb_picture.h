// A picture that is already RGB, in someone else's memory.
#pragma once

#include <cstddef>

namespace avdec {

template <typename Value>
struct RgbPicture {
  const Value* corner;
  ptrdiff_t channel_stride;  // in values: 1 for packed pixels, and otherwise they are in planes
  ptrdiff_t row_stride;

  bool is_packed() const { return channel_stride == 1; }
  const Value* row(int y) const { return corner + y * row_stride; }
};

}  // namespace avdec
