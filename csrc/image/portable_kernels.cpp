#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "image/kernels.h"
#include "image/portable_floats.h"

namespace avdec {
namespace {

uint8_t to_byte(int value) {
  return static_cast<uint8_t>(std::clamp(value, 0, 255));
}

int shift_rounded(int value, int bits) {
  return (value + (1 << (bits - 1))) >> bits;
}

// Sums are unsigned because they may wrap, where samples have more bits than their format says.
Level to_level(uint32_t sum, int bits) {
  const int level = static_cast<int32_t>(sum + (1 << (bits - 1))) >> bits;
  return static_cast<Level>(std::clamp(level, INT16_MIN, INT16_MAX));
}

void set_pixel(uint32_t* pixel, int red, int green, int blue) {
  const uint8_t bytes[4] = {to_byte(red), to_byte(green), to_byte(blue), 0};
  std::memcpy(pixel, bytes, sizeof bytes);
}

// Each product is rounded down on its own, as in swscale's x86 code.
void convert_row(uint8_t* rgb, const uint8_t* y, const uint8_t* u, const uint8_t* v, int width,
                 const YuvMatrix& matrix) {
  const auto times = [](int value, int factor) { return (value * factor) >> kMatrixBits; };
  for (int x = 0; x < width; ++x) {
    const int luma = times(y[x] - matrix.black, matrix.y);
    const int cb = u[x / 2] - 128, cr = v[x / 2] - 128;
    *rgb++ = to_byte(luma + times(cr, matrix.v_to_red));
    *rgb++ = to_byte(luma + times(cb, matrix.u_to_green) + times(cr, matrix.v_to_green));
    *rgb++ = to_byte(luma + times(cb, matrix.u_to_blue));
  }
}

void transpose_bytes(uint8_t* target, ptrdiff_t target_stride, const uint8_t* source,
                     ptrdiff_t source_stride, int width, int height) {
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) target[x * target_stride + y] = source[y * source_stride + x];
  }
}

template <typename Sample>
void sum_rows(Level* sum, const RowWindow& window, int samples) {
  constexpr int kBlock = 256;  // long enough for the compiler to vectorise, short enough for L1
  for (int start = 0; start < samples; start += kBlock) {
    const int count = std::min(kBlock, samples - start);
    uint32_t sums[kBlock];
    std::fill_n(sums, count, 0);
    for (int tap = 0; tap < 2 * window.pairs; ++tap) {
      const uint8_t* row = window.rows[tap] + start * sizeof(Sample);
      for (int x = 0; x < count; ++x) {
        Sample sample;
        std::memcpy(&sample, row + x * sizeof sample, sizeof sample);
        sums[x] += sample * window.weights[tap];
      }
    }
    for (int x = 0; x < count; ++x) {
      sum[start + x] = to_level(sums[x], window.shift);
    }
  }
}

void filter_rows(Level* sum, const RowWindow& window, int samples) {
  (window.two_byte_samples ? sum_rows<int16_t> : sum_rows<uint8_t>)(sum, window, samples);
}

void filter_bytes(uint8_t* sum, const RowWindow& window, int samples) {
  for (int x = 0; x < samples; ++x) {
    int32_t total = 0;
    for (int tap = 0; tap < 2 * window.pairs; ++tap)
      total += window.rows[tap][x] * window.weights[tap];
    sum[x] = static_cast<uint8_t>(std::clamp<int>(to_level(total, window.shift), 0, UINT8_MAX));
  }
}

void transpose_strip(Level* columns, ptrdiff_t channel_stride, const Level* strip, int width,
                     int channels) {
  for (int channel = 0; channel < channels; ++channel) {
    Level* pair = columns + channel * channel_stride;
    for (int x = 0; x < width; x += 2) {
      for (ptrdiff_t row = 0; row < kStripRows; ++row) {
        const Level* source = strip + (row * width + x) * channels + channel;
        *pair++ = source[0];
        *pair++ = source[channels];
      }
    }
  }
}

void filter_columns(Level* plane, const Level* columns, const Filter& filter) {
  const int16_t* weights = filter.weights.data();
  for (const ptrdiff_t first : filter.first) {
    uint32_t sums[kStripRows] = {};
    const Level* pair = columns + first * kStripRows;
    for (int tap = 0; tap < filter.stride; tap += 2, weights += 2, pair += 2 * kStripRows) {
      for (int row = 0; row < kStripRows; ++row) {
        sums[row] += pair[2 * row] * weights[0] + pair[2 * row + 1] * weights[1];
      }
    }
    for (const uint32_t sum : sums) *plane++ = to_level(sum, filter.bits);
  }
}

// Halves go to the even side, as in torch. Doubling a size makes a quarter of the results halves.
void merge_rgb(uint32_t* pixels, const Level* planes, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto channel = [&](int plane) {
      const int level = planes[plane * count + i];
      return shift_rounded(level - 1 + (level >> kLevelBits & 1), kLevelBits);
    };
    set_pixel(pixels + i, channel(0), channel(1), channel(2));
  }
}

void merge_yuv(uint32_t* pixels, const Level* planes, size_t count, const YuvMatrix& matrix,
               const Rounding& rounding) {
  const auto times = [&](int value, int factor) {
    return (value * factor) >> 16 & rounding.product_mask;
  };
  for (size_t i = 0; i < count; ++i) {
    const auto centred = [&](int plane, int zero) {
      return std::max(planes[plane * count + i] - (zero << kLevelBits), INT16_MIN);
    };
    const int luma = times(centred(0, matrix.black), matrix.y);
    const int cb = centred(1, 128), cr = centred(2, 128);
    const auto channel = [&](int c, int chroma) {
      return (luma + chroma + rounding.offsets[c]) >> kProductBits;
    };
    set_pixel(pixels + i, channel(0, times(cr, matrix.v_to_red)),
              channel(1, times(cb, matrix.u_to_green) + times(cr, matrix.v_to_green)),
              channel(2, times(cb, matrix.u_to_blue)));
  }
}

// Fused explicitly, or the result would depend on what the compiler chooses to fuse.
float dot(const float* factors, const float (&values)[3], float offset = 0) {
  for (int i = 0; i < 3; ++i) offset = std::fma(factors[i], values[i], offset);
  return offset;
}

std::array<int, 3> tone_mapped(const float (&yuv)[3], const ToneMap& map) {
  float wide[3], rgb[3];
  for (int c = 0; c < 3; ++c) {
    const int step = static_cast<int>(dot(map.to_signal[c], yuv, map.to_signal[c][3]));
    wide[c] = map.light[std::clamp(step, 0, ToneMap::kSignalSteps)];
  }
  for (int c = 0; c < 3; ++c) rgb[c] = dot(map.to_bt709[c], wide);
  const float gain = map.gain[ToneMap::index_of(dot(map.to_luminance, rgb))];
  const auto code = [&](int c) { return map.code[ToneMap::index_of(rgb[c] * gain)]; };
  return {code(0), code(1), code(2)};
}

void merge_hdr(uint32_t* pixels, const Level* planes, size_t count, const ToneMap& map) {
  for (size_t i = 0; i < count; ++i) {
    float yuv[3];
    for (int c = 0; c < 3; ++c) yuv[c] = planes[c * count + i];
    const auto [red, green, blue] = tone_mapped(yuv, map);
    set_pixel(pixels + i, red, green, blue);
  }
}

void map_tones(float* planes, size_t count, const ToneMap& map) {
  for (size_t i = 0; i < count; ++i) {
    float yuv[3];
    for (int c = 0; c < 3; ++c) yuv[c] = planes[c * count + i] * (1 << kLevelBits);
    const std::array<int, 3> codes = tone_mapped(yuv, map);
    for (int c = 0; c < 3; ++c) planes[c * count + i] = static_cast<float>(codes[c]);
  }
}

void transpose_pixels(uint32_t* rows, const uint32_t* columns, int width) {
  for (int x = 0; x < width; ++x) {
    for (ptrdiff_t row = 0; row < kStripRows; ++row) rows[row * width + x] = *columns++;
  }
}

void pack_pixels(uint8_t* rgb, ptrdiff_t rgb_stride, const uint32_t* pixels, ptrdiff_t pixel_stride,
                 int width, int height) {
  for (int y = 0; y < height; ++y) {
    for (ptrdiff_t x = 0; x < width; ++x) {
      std::memcpy(rgb + y * rgb_stride + 3 * x, pixels + y * pixel_stride + x, 3);
    }
  }
}

void split_rgb(uint8_t* const planes[3], const uint8_t* rgb, int width) {
  for (int x = 0; x < width; ++x) {
    for (int c = 0; c < 3; ++c) planes[c][x] = *rgb++;
  }
}

void swap_red_blue(uint8_t* rgb, int width) {
  for (int x = 0; x < width; ++x, rgb += 3) std::swap(rgb[0], rgb[2]);
}

void copy_tile(uint8_t* target, ptrdiff_t target_stride, const Tile& tile) {
  for (int y = 0; y < tile.rows; ++y) {
    std::memcpy(target + y * target_stride, tile.source + y * tile.source_stride, tile.row_bytes);
  }
}

}  // namespace

using namespace portable;
const Kernels kPortableKernels = {"portable", AVDEC_KERNEL_FUNCTIONS};

}  // namespace avdec
