// Each set of kernels gives the features of its portable twin, and writes nowhere else. The sound
// has exactly its own size, so that the sanitized build sees an overread.
#include <doctest/doctest.h>

#include <cmath>
#include <complex>
#include <numbers>
#include <random>

#include "mel/log_mel.h"
#include "twins.h"

namespace avdec {
namespace {

std::vector<float> noise(size_t count) {
  static std::mt19937 random;
  std::vector<float> sound(count);
  for (float& value : sound) value = std::uniform_real_distribution(-1.f, 1.f)(random);
  return sound;
}

}  // namespace

TEST_SUITE("log-mel") {
  TEST_CASE("the features are the same on each instruction set") {
    for (const int mel_count : {1, 80, 128}) {
      for (const size_t padded_samples : {400, 5120, 11111}) {
        for (const size_t count : {size_t{0}, size_t{1}, padded_samples - 201, padded_samples}) {
          INFO(mel_count, " mels of ", count, " samples in ", padded_samples);
          const std::vector<float> sound = noise(count);
          const size_t value_count = mel_count * (padded_samples / kHopSamples);
          check_twins<float>(value_count, count % 13, [&](const Kernels& kernels, float* features) {
            const MelKernels& own = mel_kernels_for(kernels);
            REQUIRE(std::string(own.name) == kernels.name);
            REQUIRE(write_log_mel(features, mel_count, sound, padded_samples, own));
          });
        }
      }
    }
  }

  TEST_CASE("each bin has the power that the definition of the transform gives") {
    MelFilters single_bins(0);
    for (int bin = 0; bin < kBinCount; ++bin) single_bins.bands.push_back({bin, bin + 1});
    single_bins.weights.assign(kBinCount, 1);
    HopColumns sound;
    for (auto& row : sound) std::ranges::copy(noise(kBlockHops), row.begin());
    std::vector<float> powers(kBinCount * kBlockFrames);
    kPortableMelKernels.filter_frames(powers.data(), sound, single_bins);

    for (const int frame : {0, kBlockFrames - 1}) {
      for (int bin = 0; bin < kBinCount; ++bin) {
        std::complex<double> sum;
        for (int n = 0; n < kWindowSamples; ++n) {
          const double angle = 2 * std::numbers::pi * n / kWindowSamples;
          const double value = sound[n % kHopSamples][frame + n / kHopSamples];
          sum += value * (1 - std::cos(angle)) / 2 * std::polar(1.0, -angle * bin);
        }
        REQUIRE(std::abs(std::sqrt(powers[bin * kBlockFrames + frame]) - std::abs(sum)) < 1e-5);
      }
    }
  }

  TEST_CASE("logarithms are right to the last few bits") {
    for (float power = 1e-10f; power < 1e38f; power *= 1.01f) {
      float feature = power;
      kPortableMelKernels.take_logs(&feature, 1, 1e-10f);
      const double expected = (std::log10(double{power}) + 4) / 4;
      REQUIRE(feature == doctest::Approx(expected).epsilon(3e-7));
    }
  }
}

}  // namespace avdec
