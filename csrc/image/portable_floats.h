// The portable kernels that work in floats. kernels.h says what each does.
#pragma once

#include "image/kernels.h"

namespace avdec::portable {

void weigh_rows(float* sum, const FloatWindow& window, int samples);
void transpose_floats(float* target, const float* source, int width, int height);
void weigh_columns(float* plane, const float* columns, const Filter& filter, const float* weights);
void mix_planes(float* planes, size_t count, const ColorMix& mix);
void interleave_floats(float* pixels, const float* const planes[3], int width);
void split_floats(float* const planes[3], const float* pixels, int width);
void store_bytes(uint8_t* target, const uint8_t* values, int count, const Scaling& scaling);
void store_floats(uint8_t* target, const float* values, int count, const Scaling& scaling);

}  // namespace avdec::portable
