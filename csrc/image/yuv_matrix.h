// From YUV to RGB, in integers.
#pragma once

#include <cstdint>

namespace avdec {

// The factors have kMatrixBits fraction bits, and apply to Y - black, U - 128 and V - 128.
constexpr int kMatrixBits = 13;
struct YuvMatrix {
  int16_t black;
  int16_t y;
  int16_t v_to_red;
  int16_t u_to_green;
  int16_t v_to_green;
  int16_t u_to_blue;
};

}  // namespace avdec
