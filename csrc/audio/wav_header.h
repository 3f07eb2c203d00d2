// Finds the samples in a RIFF or RF64 WAVE file.
#pragma once

#include <optional>

#include "io/input.h"

namespace avdec {

struct WavLayout {
  int64_t data_position;
  int64_t data_bytes;  // cut to what the file holds
  int block_bytes;     // one sample of every channel, for PCM
};

// Nothing unless the file has one format chunk followed by one data chunk. A size that a writer
// could not fill in, 0 or 0xFFFFFFFF, stands for the rest of the file.
std::optional<WavLayout> read_wav_header(Input& input);

}  // namespace avdec
