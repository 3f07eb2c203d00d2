// The input is a fragmented MP4 file.
#include "demux/mp4_fragments.h"

#include "memory_input.h"

using namespace avdec;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input = memory_input({data, size});
  try {
    const std::optional<Mp4Movie> movie = read_mp4_movie(input);
    if (!movie) return 0;
    for (const Mp4Track& track : movie->tracks) {
      if (const std::optional<Mp4Fragments> fragments = Mp4Fragments::read(input, *movie, track)) {
        fragments->visit_samples([](std::span<const Mp4Sample>) { return true; });
      }
    }
  } catch (const Error&) {
  }
  return 0;
}
