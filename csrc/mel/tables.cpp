#include "mel/tables.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace avdec {
namespace {

// Slaney's scale is linear up to a knee, and logarithmic from there.
constexpr double kKneeHertz = 1000;
constexpr double kKneeMels = 15;
constexpr double kBinHertz = double{kMelSampleRate} / kWindowSamples;

// Of `count` overlapping triangles: each rises from one corner to the next, and falls to a third.
std::vector<double> corner_hertz(int count) {
  const double log_step = std::log(6.4) / 27;
  const double top_mels = kKneeMels + std::log(kMelSampleRate / 2 / kKneeHertz) / log_step;
  std::vector<double> corners;
  for (int i = 0; i < count + 2; ++i) {
    const double mels = top_mels * i / (count + 1);
    corners.push_back(kKneeHertz * (mels < kKneeMels ? mels / kKneeMels
                                                     : std::exp((mels - kKneeMels) * log_step)));
  }
  return corners;
}

}  // namespace

const FourierTables kFourier = [] {
  FourierTables made;
  for (int n = 0; n < kWindowSamples; ++n) {
    const double angle = 2 * std::numbers::pi * n / kWindowSamples;
    made.hann_window[n] = static_cast<float>((1 - std::cos(angle)) / 2);
    made.root_real[n] = static_cast<float>(std::cos(angle));
    made.root_imag[n] = static_cast<float>(-std::sin(angle));
  }
  return made;
}();

MelFilters::MelFilters(int count) {
  const std::vector<double> corners = corner_hertz(count);
  for (int i = 0; i < count; ++i) {
    const double low = corners[i], peak = corners[i + 1], high = corners[i + 2];
    const int first_bin = static_cast<int>(low / kBinHertz) + 1;
    int bin = first_bin;
    for (; bin < kBinCount && bin * kBinHertz < high; ++bin) {
      const double hertz = bin * kBinHertz;
      const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
      weights.push_back(static_cast<float>(height * 2 / (high - low)));
    }
    bands.push_back({first_bin, bin});
  }
}

}  // namespace avdec
