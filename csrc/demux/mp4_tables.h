// The parts of an MP4's sample tables that FFmpeg parses but keeps private (ISO/IEC 14496-12).
#pragma once

#include <optional>
#include <vector>

#include "base/bytes.h"
#include "io/input.h"

namespace avdec {

// The views point into the `moov` box, which the Input keeps in memory.
struct Mp4Track {
  ByteView content;
  std::string_view handler;  // "vide", "soun", ...
  uint32_t id = 0;
  uint32_t sample_count = 0;
  uint32_t description_count = 0;
  uint32_t last_sample_duration = 0;
  int edit_count = 0;  // edits that show media, not the empty ones that delay it
  bool is_encrypted = false;
  bool is_raw_audio = false;     // one table entry per PCM sample, which FFmpeg indexes by chunk
  ByteView descriptions;         // stsd
  ByteView composition_offsets;  // ctts
  ByteView composition_shift;    // cslg
  ByteView sample_sizes;         // stsz
  ByteView chunk_layout;         // stsc
  ByteView chunk_positions;      // stco or co64
  int chunk_position_bytes = 4;

  // The sample that starts at this byte of the file.
  std::optional<uint32_t> sample_at(int64_t position) const;

  // pts minus the timestamp in FFmpeg's index, for `count` samples from `first_sample`.
  // Nothing if the table does not cover them.
  std::optional<std::vector<int64_t>> pts_offsets(uint32_t first_sample, size_t count) const;
};

struct Mp4Movie {
  ByteView content;
  int64_t position = 0;  // of the content in the file
  bool is_fragmented = false;
  std::vector<Mp4Track> tracks;

  int64_t count_tracks(std::string_view handler) const;

  // Null unless exactly one track has this id.
  const Mp4Track* find(uint32_t track_id) const;
};

constexpr uint64_t kLargestMovieBytes = 1 << 29;

Mp4Movie parse_mp4_movie(ByteView moov_content);

// Throws kLimit for tables that FFmpeg should not expand.
void check_limits(const Mp4Movie& movie, const Limits& limits);

// Nothing if the file is no MP4. Throws kLimit.
std::optional<Mp4Movie> read_mp4_movie(Input& input);

}  // namespace avdec
