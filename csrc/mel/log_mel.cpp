#include "mel/log_mel.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

namespace avdec {
namespace {

// A frame is centred on its hop's first sample.
constexpr int kLeadSamples = kWindowSamples / 2;
constexpr int kBlockSamples = kBlockHops * kHopSamples;

constexpr float kLowestPower = 1e-10f;
constexpr float kLowestShareOfPeak = 1e-8f;

// The padded sound is mirrored at both ends, as in torch.stft.
void fill_columns(HopColumns& columns, std::span<const float> sound, ptrdiff_t padded_samples,
                  ptrdiff_t first_sample) {
  std::array<float, kBlockSamples> edge;
  const float* samples = edge.data();
  if (first_sample >= 0 && first_sample + kBlockSamples <= std::ssize(sound)) {
    samples = &sound[first_sample];
  } else {
    for (int i = 0; i < kBlockSamples; ++i) {
      const ptrdiff_t distance = std::abs(first_sample + i);
      const ptrdiff_t n = std::min(distance, 2 * (padded_samples - 1) - distance);
      edge[i] = n >= 0 && n < std::ssize(sound) ? sound[n] : 0;
    }
  }
  for (int n = 0; n < kHopSamples; ++n) {
    for (int hop = 0; hop < kBlockHops; ++hop) columns[n][hop] = samples[hop * kHopSamples + n];
  }
}

}  // namespace

bool write_log_mel(float* features, int mel_count, std::span<const float> sound,
                   size_t padded_samples, const MelKernels& kernels) {
  const size_t frame_count = padded_samples / kHopSamples;
  // Later frames hold only padding, and need no transform.
  const size_t heard_count =
      std::min(frame_count, (sound.size() + kLeadSamples + kHopSamples - 1) / kHopSamples);

  const MelFilters filters(mel_count);
  HopColumns columns;
  std::vector<float> block(mel_count * kBlockFrames);
  for (size_t frame = 0; frame < heard_count; frame += kBlockFrames) {
    fill_columns(columns, sound, padded_samples, ptrdiff_t(frame * kHopSamples) - kLeadSamples);
    kernels.filter_frames(block.data(), columns, filters);
    const size_t count = std::min<size_t>(kBlockFrames, heard_count - frame);
    for (int mel = 0; mel < mel_count; ++mel) {
      float* const target = features + mel * frame_count + frame;
      const float* const powers = &block[mel * kBlockFrames];
      if (count == kBlockFrames) {
        std::memcpy(target, powers,
                    kBlockFrames * sizeof(float));  // a few moves, as its size is known
      } else {
        std::copy_n(powers, count, target);
      }
    }
  }

  float lowest = kLowestPower;
  for (int mel = 0; mel < mel_count; ++mel) {
    const float peak = kernels.highest_power(features + mel * frame_count, heard_count);
    if (!std::isfinite(peak)) return false;
    lowest = std::max(lowest, peak * kLowestShareOfPeak);
  }

  float silence = 0;
  kernels.take_logs(&silence, 1, lowest);
  for (int mel = 0; mel < mel_count; ++mel) {
    float* const row = features + mel * frame_count;
    kernels.take_logs(row, heard_count, lowest);
    std::fill(row + heard_count, row + frame_count, silence);
  }
  return true;
}

}  // namespace avdec
