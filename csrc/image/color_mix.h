// The matrices that turn resized planes, in 8-bit levels, into channels from 0 to 1.
#pragma once

namespace avdec {

struct FrameFormat;

struct ColorMix {
  int planes = 3;            // or 1
  float factors[3][4] = {};  // for each channel: of the three planes, and of 1
  float highest = 1;         // results are clipped to this, and to 0
};

// The level of the highest code, which above 8 bits is a little more than 255.
double highest_level(int depth);

// These take formats that have a sample layout.
ColorMix mix_to_rgb(const FrameFormat& format);
ColorMix mix_to_luma(const FrameFormat& format);
// One plane, in the range that it has.
ColorMix mix_in_own_range(const FrameFormat& format);

// One plane, back to the stored codes.
ColorMix mix_to_codes(int depth);

// From planes of red, green and blue, of which `white` is the highest value.
ColorMix mix_from_rgb(double white, bool to_luma);

}  // namespace avdec
