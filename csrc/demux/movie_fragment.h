// What one `moof` box says of all its tracks. Safe on any bytes.
#pragma once

#include <vector>

#include "demux/file_part.h"
#include "demux/track_fragment.h"

namespace avdec::mp4 {

struct MovieFragment {
  struct Track {
    uint32_t id;
    uint32_t description;
    std::vector<int64_t> run_positions;
    int64_t time_position = 0;  // of the field in `tfdt`
    int time_bytes = 0;         // 0 if there is none
    uint64_t dts = 0;
    uint64_t duration = 0;
    uint64_t sample_count = 0;
    uint32_t last_sample_duration = 0;

    uint64_t end() const { return dts + duration; }
  };

  // A `traf` box that `moov` does not describe.
  struct Stranger {
    uint64_t track_id;
    int64_t type_position;
  };

  std::vector<Track> tracks;  // those with samples
  std::vector<Stranger> strangers;
  ByteRange data{INT64_MAX, 0};
  uint64_t data_bytes = 0;
  std::vector<int64_t> base_positions;  // of the fields that state a base
  bool has_unused_entries = false;      // a run is shorter than its box, or a track has no run

  bool lies_within(ByteRange range) const {
    return tracks.empty() || (data.start >= range.start && data.end <= range.end);
  }
};

// What `moov` says of its tracks.
struct MovieTracks {
  TrackExtends extends;
  std::map<uint32_t, uint32_t> description_counts;
};

// `box` is the whole `moof`, and lies at `position`. Stated bases count from `origin`; without one
// they are taken to be `position`. Nothing for a box that FFmpeg would refuse or lose samples of.
std::optional<MovieFragment> parse_movie_fragment(ByteView box, int64_t position,
                                                  const MovieTracks& tracks,
                                                  std::optional<int64_t> origin);

}  // namespace avdec::mp4
