// The inner loops of the log-mel spectrogram. Every set of kernels gives the same bits.
#pragma once

#include <array>
#include <cstddef>

#include "image/kernels.h"
#include "mel/tables.h"

namespace avdec {

// How many frames are transformed in one call. It is a multiple of every vector's length.
constexpr int kBlockFrames = 32;
constexpr int kBlockHops = kBlockFrames + (kWindowSamples - 1) / kHopSamples;

// The sound under a block of frames, with one hop in each column. The same sample of neighbouring
// frames then lies side by side, and one load gives each lane of a vector its own frame.
using HopColumns = std::array<std::array<float, kBlockHops>, kHopSamples>;

struct MelKernels {
  const char* name;

  // Writes a row of kBlockFrames powers for each filter.
  void (*filter_frames)(float* powers, const HopColumns& sound, const MelFilters& filters);

  // NaN counts as the highest.
  float (*highest_power)(const float* powers, size_t count);

  // Replaces each with (log10(max(power, lowest)) + 4) / 4. `lowest` is a normal number.
  void (*take_logs)(float* powers, size_t count, float lowest);
};

// Plain C++, one frame at a time.
extern const MelKernels kPortableMelKernels;

// Those for the same instruction set.
const MelKernels& mel_kernels_for(const Kernels& kernels);

}  // namespace avdec
