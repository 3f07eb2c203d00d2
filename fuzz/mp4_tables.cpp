// The input is an MP4 file.
#include "demux/long_track.h"
#include "memory_input.h"

using namespace avdec;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input = memory_input({data, size});
  try {
    const std::optional<Mp4Movie> movie = read_mp4_movie(input);
    if (!movie) return 0;
    if (const std::optional<LongTrack> track = LongTrack::find(*movie, 1)) {
      track->visit_samples([](std::span<const Mp4Sample>) { return true; });
    }
    for (const Mp4Track& track : movie->tracks) {
      movie->find(track.id);
      const ByteView chunks = track.chunk_positions;
      const int64_t first_chunk = chunks.size() >= 12 ? big_endian(&chunks[8], 4) : 0;
      for (const int64_t position : {first_chunk, first_chunk + 1000, INT64_MAX}) {
        const uint32_t sample = track.sample_at(position).value_or(0);
        track.pts_offsets(sample, std::min<uint32_t>(track.sample_count, 1000));
      }
    }
  } catch (const Error&) {
  }
  return 0;
}
