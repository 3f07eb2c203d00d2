// Finds the samples in a RIFF or RF64 WAVE file.
#pragma once

#include <optional>

#include "io/input.h"

namespace avdec {

struct WavFormat {
  int tag = 0;
  int channels = 0;
  int64_t sample_rate = 0;
  int block_bytes = 0;  // one sample of every channel, for PCM
  int sample_bits = 0;
};

struct WavLayout {
  int64_t data_position;
  int64_t data_bytes;  // cut to what the file holds
  WavFormat format;
  bool has_id3_tag = false;  // which may hold cover art
};

// Nothing unless the file has one format chunk followed by one data chunk. A size that a writer
// could not fill in, 0 or 0xFFFFFFFF, stands for the rest of the file.
std::optional<WavLayout> read_wav_header(Input& input);

// DTS and AC-3 from discs are labelled as PCM. Only FFmpeg's demuxer can tell for sure.
bool may_be_compressed(Input& input, const WavLayout& layout);

}  // namespace avdec
