#include "image/portable_floats.h"

#include <hwy/base.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace avdec::portable {
namespace {

template <typename Sample>
void weigh(float* sum, const FloatWindow& window, int samples) {
  std::fill_n(sum, samples, 0.0f);
  for (int tap = 0; tap < window.taps; ++tap) {
    const uint8_t* row = window.first_row + tap * window.stride;
    for (int x = 0; x < samples; ++x) {
      Sample sample;
      std::memcpy(&sample, row + x * sizeof sample, sizeof sample);
      sum[x] += sample * window.weights[tap];
    }
  }
}

template <typename Integer>
Integer rounded(float value) {
  return static_cast<Integer>(std::clamp<long>(std::lrint(value), 0, Integer(-1)));
}

template <typename Value>
void store(uint8_t* target, const Value* values, int count, const Scaling& scaling) {
  const auto store_as = [&](auto convert) {
    for (int i = 0; i < count; ++i) {
      const auto sample = convert(values[i] * scaling.factors[i % 3] + scaling.offsets[i % 3]);
      std::memcpy(target + i * sizeof sample, &sample, sizeof sample);
    }
  };
  switch (scaling.type) {
    case SampleType::kUint8:
      return store_as(rounded<uint8_t>);
    case SampleType::kUint16:
      return store_as(rounded<uint16_t>);
    case SampleType::kFloat32:
      return store_as([](float value) { return value; });
    case SampleType::kFloat16:
      return store_as([](float value) { return hwy::F16FromF32(value); });
    case SampleType::kBfloat16:
      return store_as([](float value) { return hwy::BF16FromF32(value); });
  }
}

}  // namespace

void weigh_rows(float* sum, const FloatWindow& window, int samples) {
  (window.two_byte_samples ? weigh<uint16_t> : weigh<uint8_t>)(sum, window, samples);
}

void transpose_floats(float* target, const float* source, int width, int height) {
  for (ptrdiff_t y = 0; y < height; ++y) {
    for (ptrdiff_t x = 0; x < width; ++x) target[x * height + y] = source[y * width + x];
  }
}

void weigh_columns(float* plane, const float* columns, const Filter& filter, const float* weights) {
  for (size_t output = 0; output < filter.first.size(); ++output, weights += filter.stride) {
    float sums[kStripRows] = {};
    const float* column = columns + ptrdiff_t{filter.first[output]} * kStripRows;
    for (int tap = 0; tap < filter.taps[output]; ++tap, column += kStripRows) {
      for (int row = 0; row < kStripRows; ++row) sums[row] += column[row] * weights[tap];
    }
    plane = std::ranges::copy(sums, plane).out;
  }
}

void mix_planes(float* planes, size_t count, const ColorMix& mix) {
  for (size_t i = 0; i < count; ++i) {
    float values[3];
    for (int c = 0; c < mix.planes; ++c) values[c] = planes[c * count + i];
    for (int channel = 0; channel < mix.planes; ++channel) {
      float sum = mix.factors[channel][3];
      for (int c = 0; c < mix.planes; ++c) sum += values[c] * mix.factors[channel][c];
      planes[channel * count + i] = std::min(std::max(0.0f, sum), mix.highest);
    }
  }
}

void interleave_floats(float* pixels, const float* const planes[3], int width) {
  for (int x = 0; x < width; ++x) {
    for (int c = 0; c < 3; ++c) *pixels++ = planes[c][x];
  }
}

void split_floats(float* const planes[3], const float* pixels, int width) {
  for (int x = 0; x < width; ++x) {
    for (int c = 0; c < 3; ++c) planes[c][x] = *pixels++;
  }
}

void store_bytes(uint8_t* target, const uint8_t* values, int count, const Scaling& scaling) {
  store(target, values, count, scaling);
}

void store_floats(uint8_t* target, const float* values, int count, const Scaling& scaling) {
  store(target, values, count, scaling);
}

}  // namespace avdec::portable
