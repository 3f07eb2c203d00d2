#include "image/color_mix.h"

#include <cmath>

#include "image/color.h"

namespace avdec {
namespace {

constexpr double kLimitedBlack = 16, kLimitedLumaSpan = 219, kLimitedChromaSpan = 224;
constexpr double kNeutralChroma = 128;
constexpr double kLumaOfRgb[3] = {0.299, 0.587, 0.114};  // BT.601

ColorMix one_plane(double black, double span) {
  return {1, {{static_cast<float>(1 / span), 0, 0, static_cast<float>(-black / span)}}};
}

PlanarLayout layout_of(const FrameFormat& format) {
  return sample_layout(format.pixel_format).value();
}

}  // namespace

double highest_level(int depth) {
  return 256 - std::exp2(8 - depth);
}

ColorMix mix_to_luma(const FrameFormat& format) {
  const PlanarLayout layout = layout_of(format);
  if (layout.rgb) return mix_from_rgb(highest_level(layout.depth), true);
  return format.full_range ? one_plane(0, highest_level(layout.depth))
                           : one_plane(kLimitedBlack, kLimitedLumaSpan);
}

ColorMix mix_to_rgb(const FrameFormat& format) {
  const PlanarLayout layout = layout_of(format);
  if (layout.rgb) return mix_from_rgb(highest_level(layout.depth), false);
  // swscale's table is from limited range to levels, and has 16 fraction bits.
  const int* table = ff::sws_getCoefficients(format.matrix);
  const int chroma[3][2] = {{0, table[0]}, {-table[2], -table[3]}, {table[1], 0}};
  const double span = format.full_range ? highest_level(layout.depth) : kLimitedChromaSpan;
  const double unit = layout.gray ? 0 : kLimitedChromaSpan / span / 255 / (1 << 16);
  const ColorMix luma = mix_to_luma(format);
  ColorMix mix;
  for (int channel = 0; channel < 3; ++channel) {
    const auto [u, v] = chroma[channel];
    float* factors = mix.factors[channel];
    factors[0] = luma.factors[0][0];
    factors[1] = static_cast<float>(u * unit);
    factors[2] = static_cast<float>(v * unit);
    factors[3] = static_cast<float>(luma.factors[0][3] - kNeutralChroma * (u + v) * unit);
  }
  return mix;
}

ColorMix mix_in_own_range(const FrameFormat& format) {
  // Limited range grows by shifting, so that black is level 16 at any depth.
  return one_plane(0, highest_level(format.full_range ? layout_of(format).depth : 8));
}

ColorMix mix_to_codes(int depth) {
  ColorMix mix = one_plane(0, std::exp2(8 - depth));
  mix.highest = static_cast<float>((1 << depth) - 1);
  return mix;
}

ColorMix mix_from_rgb(double white, bool to_luma) {
  ColorMix mix;
  for (int c = 0; c < 3; ++c) {
    mix.factors[to_luma ? 0 : c][c] = static_cast<float>((to_luma ? kLumaOfRgb[c] : 1) / white);
  }
  return mix;
}

}  // namespace avdec
