// The input is a WAV or FLAC file.
#include <cstdlib>

#include "audio/flac_frames.h"
#include "demux/wav_header.h"
#include "memory_input.h"

using namespace avdec;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input = memory_input({data, size});
  if (const std::optional<WavLayout> layout = read_wav_header(input)) {
    if (layout->data_bytes < 0 || layout->data_position + layout->data_bytes > input.size()) {
      std::abort();
    }
    may_be_compressed(input, *layout);
  }
  if (const std::optional<int64_t> position = find_first_flac_frame(input)) {
    parse_flac_frame_header(input.read(*position, kLongestFlacHeader));
  }
  return 0;
}
