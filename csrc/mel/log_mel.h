// Whisper's input: the logarithm of the power in mel bands, for a frame of sound every 10 ms.
#pragma once

#include <cstddef>
#include <span>

#include "mel/kernels.h"

namespace avdec {

// `sound` has 16,000 samples a second, and counts as padded with silence to `padded_samples`, which
// is at least its length and kWindowSamples. `features` gets `mel_count` rows of
// `padded_samples / kHopSamples` frames. Returns false if a power is not finite.
[[nodiscard]] bool write_log_mel(float* features, int mel_count, std::span<const float> sound,
                                 size_t padded_samples, const MelKernels& kernels);

}  // namespace avdec
