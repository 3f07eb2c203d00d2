// Each set of kernels for samples gives the bits of its portable twin, and writes nowhere else.
// Inputs have exactly their own size, so that the sanitized build sees an overread.
#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <random>

#include "audio/sinc_filter.h"
#include "twins.h"

namespace avdec {
namespace {

std::mt19937 generator;

std::vector<float> noise(size_t count) {
  std::vector<float> samples(count);
  for (float& value : samples) value = std::uniform_real_distribution(-1.2f, 1.2f)(generator);
  return samples;
}

// Of every size, with ties for each type. A NaN's bits are not defined.
std::vector<float> awkward_samples(size_t count) {
  std::vector<float> samples = noise(count);
  for (float& value : samples) {
    const uint32_t bits = generator(), kind = generator() % 6;
    if (kind == 0) value = std::round(value * 65536) / 65536;
    if (kind == 1) value = std::bit_cast<float>(bits);
    if (kind == 2) value = std::bit_cast<float>(bits & 0xfffff000);
    if (kind == 3) value = std::bit_cast<float>(bits & 0xffff8000);
    if (std::isnan(value)) value = std::copysign(INFINITY, value);
  }
  return samples;
}

}  // namespace

TEST_SUITE("samples") {
  TEST_CASE("narrowing is the same on each instruction set") {
    for (const int count : {0, 1, 3, 4, 7, 8, 15, 16, 17, 33, 20011}) {
      INFO(count, " samples");
      std::vector<float> samples = awkward_samples(count);
      for (const auto narrow : {&SampleKernels::to_float16, &SampleKernels::to_bfloat16}) {
        check_twins<uint16_t>(count, count % 5, [&](const Kernels& kernels, uint16_t* target) {
          REQUIRE(std::string(sample_kernels_for(kernels).name) == kernels.name);
          (sample_kernels_for(kernels).*narrow)(target, samples.data(), count);
        });
      }
      if (count > 0) samples[count / 2] = NAN;
      check_twins<int16_t>(count, count % 5, [&](const Kernels& kernels, int16_t* target) {
        sample_kernels_for(kernels).to_int16(target, samples.data(), count);
      });
    }
  }

  TEST_CASE("widening is the same on each instruction set") {
    for (const int count : {0, 1, 3, 4, 7, 8, 15, 16, 17, 33, 1 << 15}) {
      INFO(count, " pairs");
      std::vector<int16_t> samples(2 * count);
      for (int i = 0; i < 2 * count; ++i) samples[i] = static_cast<int16_t>(i * 40'503u);
      check_twins<float>(2 * count, count % 5, [&](const Kernels& kernels, float* target) {
        sample_kernels_for(kernels).from_int16(target, samples.data(), 2 * count);
      });
      check_twins<float>(2 * count, count % 5, [&](const Kernels& kernels, float* target) {
        sample_kernels_for(kernels).from_int16_pairs(target, target + count, samples.data(), count);
      });
    }
  }

  TEST_CASE("the sinc filter is the same on each instruction set") {
    for (const FilterKey key :
         {FilterKey{48000, 16000}, {44100, 16000}, {16000, 44100}, {44101, 16000}, {8000, 8001}}) {
      INFO(key.from_rate, " to ", key.to_rate);
      const SincFilter filter(key);
      const int first = 3 * filter.start_multiple(), count = round_up(100, filter.count_multiple());
      const std::vector<float> inputs = noise(filter.input_at(first + count - 1) -
                                              filter.input_at(first) + 2 * filter.reach() + 1);
      check_twins<float>(count + kBandOutputs, 1, [&](const Kernels& kernels, float* target) {
        filter.apply(target, &inputs[filter.reach()], first, count, sample_kernels_for(kernels));
      });
    }
  }
}

}  // namespace avdec
