// A value is one of a table of equally likely ones, so that a random word gives several by loads
// alone. Vectors would not help, since their gathers are no faster.
#include "augment/noise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace avdec {
namespace {

constexpr int kIndexBits = 12;
constexpr int kQuantileCount = 1 << kIndexBits;
constexpr size_t kValuesPerWord = 64 / kIndexBits;

// Of the pixels of Kinetics and, nearly, of ImageNet.
constexpr float kPixelMean = 0.45f;
constexpr float kPixelDeviation = 0.225f;

using Quantiles = std::array<float, kQuantileCount>;

// By Newton's method, from the middle outward, with each as the first guess of the next.
Quantiles standard_quantiles() {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  constexpr int kHalf = kQuantileCount / 2;
  Quantiles quantiles;
  double x = 0;
  for (int i = 0; i < kHalf; ++i) {
    for (int round = 0; round < 6; ++round) {
      x -= (std::erf(x) - (i + 0.5) / kHalf) / (2 * inv_sqrtpi * std::exp(-x * x));
    }
    quantiles[kHalf + i] = static_cast<float>(sqrt2 * x);
    quantiles[kHalf - 1 - i] = -quantiles[kHalf + i];
  }
  return quantiles;
}

Quantiles as_pixels(Quantiles quantiles) {
  for (float& value : quantiles) value = std::clamp(kPixelMean + kPixelDeviation * value, 0.f, 1.f);
  return quantiles;
}

const Quantiles& quantiles_for(NoiseScale scale) {
  static const Quantiles standard = standard_quantiles(), pixels = as_pixels(standard);
  return scale == NoiseScale::kStandard ? standard : pixels;
}

// SplitMix64.
uint64_t next_word(uint64_t& state) {
  uint64_t word = state += 0x9e3779b97f4a7c15;
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return word ^ word >> 31;
}

}  // namespace

Noise::Noise(uint64_t seed, NoiseScale scale)
    : state_(seed), quantiles_(quantiles_for(scale).data()) {}

void Noise::fill(float* values, size_t count) {
  const auto fill_from_word = [&](size_t length) {
    uint64_t word = next_word(state_);
    for (size_t i = 0; i < length; ++i, word >>= kIndexBits) {
      *values++ = quantiles_[word % kQuantileCount];
    }
  };
  for (; count >= kValuesPerWord; count -= kValuesPerWord) fill_from_word(kValuesPerWord);
  fill_from_word(count);
}

}  // namespace avdec
