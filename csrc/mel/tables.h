// The constants of Whisper's log-mel spectrogram.
#pragma once

#include <array>
#include <vector>

namespace avdec {

constexpr int kMelSampleRate = 16000;
constexpr int kWindowSamples = 400;
constexpr int kHopSamples = 160;
constexpr int kBinCount = kWindowSamples / 2 + 1;

struct FourierTables {
  std::array<float, kWindowSamples> hann_window;
  // Of exp(-2 pi i n / kWindowSamples), which holds the roots of every shorter transform too.
  std::array<float, kWindowSamples> root_real;
  std::array<float, kWindowSamples> root_imag;
};

extern const FourierTables kFourier;

// Triangles of equal area, evenly spaced on Slaney's mel scale from 0 Hz to the Nyquist rate.
struct MelFilters {
  explicit MelFilters(int count);

  // Where a filter is not zero.
  struct Band {
    int first_bin;
    int end_bin;
  };
  std::vector<Band> bands;
  std::vector<float> weights;  // of each band's bins in turn
};

}  // namespace avdec
