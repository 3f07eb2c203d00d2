// Normal noise, the same for a seed on every processor.
#pragma once

#include <cstddef>
#include <cstdint>

namespace avdec {

enum class NoiseScale {
  kStandard,  // a mean of 0 and a deviation of 1
  kPixels,    // what the usual normalising turns into that, but only from 0 to 1
};

class Noise {
 public:
  Noise(uint64_t seed, NoiseScale scale);

  // Each call gives new values.
  void fill(float* values, size_t count);

 private:
  uint64_t state_;
  const float* quantiles_;
};

}  // namespace avdec
