// The tables that turn PQ or HLG video into SDR BT.709.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace avdec {

struct FrameFormat;

// In the order of use. Light is linear.
struct ToneMap {
  // R', G' and B' are rounded to this many steps.
  static constexpr int kSignalSteps = 4095;

  // Tables over light have 256 entries for each doubling, and are indexed by a float's high bits.
  static constexpr float kLeastLight = 0x1p-26f;
  static constexpr int kLightShift = 15;
  static constexpr int32_t kLeastLightBits = std::bit_cast<int32_t>(kLeastLight);
  static int index_of(float light) {
    return (std::bit_cast<int32_t>(std::clamp(light, kLeastLight, 1.0f)) - kLeastLightBits) >>
           kLightShift;
  }

  // `format` is HDR, and has a planar layout of this depth.
  ToneMap(const FrameFormat& format, int depth, int white_code = UINT8_MAX);

  float to_signal[3][4];      // from the levels of Y, U and V, and 1, to an index into `light`
  std::vector<float> light;   // from 0 to 1
  float to_bt709[3][3];       // between primaries
  float to_luminance[3];      // from BT.709's primaries
  std::vector<float> gain;    // by luminance; to the display's light, with its peak at 1
  std::vector<int32_t> code;  // up to `white_code`, by a channel of the display's light
};

}  // namespace avdec
