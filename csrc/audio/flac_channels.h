// From subframes to channels (RFC 9639, section 4.2), in loops that the compiler vectorises.
#pragma once

#include "audio/flac_kernels.h"

namespace avdec {

// Added to a sample that fits, it gives a number of no more than `bits`.
constexpr uint32_t half_of(int bits) {
  return 1u << (bits - 1);
}

template <typename Sample>
AVDEC_INLINE bool store_flac_channel(const FlacSubframe& subframe, int bits,
                                     Sample* __restrict plane) {
  const int32_t* values = subframe.values;
  const int length = subframe.length, own_bits = subframe.bits;
  const int shift = subframe.wasted_bits + 8 * static_cast<int>(sizeof(Sample)) - bits;
  uint32_t seen = 0;
  for (int i = 0; i < length; ++i) {
    seen |= values[i] + half_of(own_bits);
    plane[i] = static_cast<Sample>(values[i] << shift);
  }
  return seen >> own_bits == 0;
}

template <FlacStereo kStereo, typename Sample>
AVDEC_INLINE bool store_flac_pair(const FlacSubframe& a, const FlacSubframe& b, int bits,
                                  Sample* planes) {
  const int32_t *a_values = a.values, *b_values = b.values;
  const int length = a.length, a_wasted = a.wasted_bits, b_wasted = b.wasted_bits;
  const uint32_t a_half = half_of(a.bits), b_half = half_of(b.bits), half = half_of(bits);
  const int shift = 8 * static_cast<int>(sizeof(Sample)) - bits;
  Sample* right_plane = planes + length;
  uint32_t seen_in_a = 0, seen_in_b = 0, seen = 0;
  for (ptrdiff_t i = 0; i < length; ++i) {
    seen_in_a |= a_values[i] + a_half;
    seen_in_b |= b_values[i] + b_half;
    uint32_t left = a_values[i] << a_wasted, right = b_values[i] << b_wasted;
    if constexpr (kStereo == FlacStereo::kLeftSide) {
      right = left - right;
    } else if constexpr (kStereo == FlacStereo::kSideRight) {
      left += right;
    } else {
      const uint32_t side = right;
      right = left - (static_cast<int32_t>(side) >> 1);
      left = right + side;
    }
    seen |= (left + half) | (right + half);
    planes[i] = static_cast<Sample>(left << shift);
    right_plane[i] = static_cast<Sample>(right << shift);
  }
  return (seen_in_a >> a.bits | seen_in_b >> b.bits | seen >> bits) == 0;
}

template <typename Sample>
AVDEC_INLINE bool store_flac_channels(std::span<const FlacSubframe> frame, FlacStereo stereo,
                                      int bits, Sample* planes) {
  using enum FlacStereo;
  if (stereo == kLeftSide) return store_flac_pair<kLeftSide>(frame[0], frame[1], bits, planes);
  if (stereo == kSideRight) return store_flac_pair<kSideRight>(frame[0], frame[1], bits, planes);
  if (stereo == kMidSide) return store_flac_pair<kMidSide>(frame[0], frame[1], bits, planes);
  for (const FlacSubframe& subframe : frame) {
    if (!store_flac_channel(subframe, bits, planes)) return false;
    planes += subframe.length;
  }
  return true;
}

}  // namespace avdec
