#include "demux/mp4_tables.h"

#include <algorithm>
#include <string_view>

#include "demux/mp4_boxes.h"

namespace avdec {
namespace {

using namespace mp4;

constexpr int kMostBoxesBeforeMovie = 64;

int count_edits(ByteView edit_list) {
  const int time_bytes = field(edit_list, 0, 1) == 1 ? 8 : 4;
  const Table edits(edit_list, 2 * time_bytes + 4);
  const uint64_t empty_edit = time_bytes == 8 ? UINT64_MAX : UINT32_MAX;
  int count = 0;
  for (size_t i = 0; i < edits.count; ++i) {
    count += edits.get(i, time_bytes, time_bytes) != empty_edit;
  }
  return count;
}

// Common Encryption's encv and enca, FairPlay's drmi and drms, and Audible's aavd. A stream that
// begins in the clear has a plain entry beside the protected one.
bool has_protected_entry(ByteView descriptions) {
  bool is_found = false;
  for_each_box(descriptions.subspan(std::min<size_t>(8, descriptions.size())),
               [&](std::string_view type, ByteView) {
                 is_found |= type.starts_with("enc") || type.starts_with("drm") || type == "aavd";
               });
  return is_found;
}

Mp4Track parse_track(ByteView trak) {
  Mp4Track track;
  track.content = trak;
  const ByteView header = child(trak, "tkhd");
  track.id = field(header, field(header, 0, 1) == 1 ? 20 : 12);
  track.edit_count = count_edits(child(child(trak, "edts"), "elst"));
  const ByteView media = child(trak, "mdia");
  if (const ByteView handler = child(media, "hdlr"); handler.size() >= 12) {
    track.handler = {reinterpret_cast<const char*>(&handler[8]), 4};
  }
  const ByteView tables = child(child(media, "minf"), "stbl");
  track.descriptions = child(tables, "stsd");
  track.description_count = field(track.descriptions, 4);
  track.is_encrypted = has_protected_entry(track.descriptions);
  const Table durations(child(tables, "stts"), 8);
  track.is_raw_audio = track.handler == "soun" && durations.count == 1 && durations.get(0, 4) == 1;
  if (durations.count > 0) track.last_sample_duration = durations.get(durations.count - 1, 4);
  track.composition_offsets = child(tables, "ctts");
  track.composition_shift = child(tables, "cslg");
  track.sample_sizes = child(tables, "stsz");
  track.sample_count = field(track.sample_sizes, 8);
  track.chunk_layout = child(tables, "stsc");
  track.chunk_positions = child(tables, "stco");
  if (track.chunk_positions.empty()) {
    track.chunk_positions = child(tables, "co64");
    track.chunk_position_bytes = 8;
  }
  return track;
}

}  // namespace

std::optional<uint32_t> Mp4Track::sample_at(int64_t position) const {
  const Table chunks(chunk_positions, chunk_position_bytes);
  const Table layout(chunk_layout, 12);
  if (layout.count == 0) return std::nullopt;
  const uint64_t fixed_size = field(sample_sizes, 4);
  if (!fixed_size && sample_sizes.size() < 12 + 4 * uint64_t{sample_count}) return std::nullopt;
  const auto wanted = static_cast<uint64_t>(position);
  uint64_t sample = 0;
  size_t layout_entry = 0;
  for (size_t chunk = 0; chunk < chunks.count; ++chunk) {
    while (layout_entry + 1 < layout.count && layout.get(layout_entry + 1, 0) <= chunk + 1) {
      ++layout_entry;
    }
    const uint64_t end = std::min<uint64_t>(sample + layout.get(layout_entry, 4), sample_count);
    uint64_t start = chunks.get(chunk, 0, chunk_position_bytes);
    if (fixed_size && start <= wanted && (wanted - start) % fixed_size == 0 &&
        (wanted - start) / fixed_size < end - sample) {
      return sample + (wanted - start) / fixed_size;
    }
    for (; !fixed_size && sample < end && start <= wanted; ++sample) {
      if (start == wanted) return sample;
      start += field(sample_sizes, 12 + 4 * sample);
    }
    sample = end;
  }
  return std::nullopt;
}

std::optional<std::vector<int64_t>> Mp4Track::pts_offsets(uint32_t first_sample,
                                                          size_t count) const {
  const Table runs(composition_offsets, 8);
  if (runs.count == 0) return std::vector<int64_t>(count, 0);
  // FFmpeg moves every dts back by the most negative offset (mov_update_dts_shift), leaving out
  // the last two runs, which some muxers fill with nonsense.
  int64_t dts_shift = static_cast<int32_t>(field(composition_shift, 4));
  for (size_t i = 0; i + 2 < runs.count; ++i) {
    dts_shift = std::max(dts_shift, -int64_t{static_cast<int32_t>(runs.get(i, 4))});
  }
  std::vector<int64_t> offsets;
  offsets.reserve(count);
  uint64_t to_skip = first_sample;
  for (size_t i = 0; i < runs.count && offsets.size() < count; ++i) {
    const uint64_t length = runs.get(i, 0);
    const uint64_t skipped = std::min(to_skip, length);
    to_skip -= skipped;
    offsets.insert(offsets.end(), std::min<uint64_t>(length - skipped, count - offsets.size()),
                   static_cast<int32_t>(runs.get(i, 4)) + dts_shift);
  }
  if (offsets.size() < count) return std::nullopt;
  return offsets;
}

int64_t Mp4Movie::count_tracks(std::string_view handler) const {
  return std::ranges::count(tracks, handler, &Mp4Track::handler);
}

const Mp4Track* Mp4Movie::find(uint32_t track_id) const {
  if (std::ranges::count(tracks, track_id, &Mp4Track::id) != 1) return nullptr;
  return &*std::ranges::find(tracks, track_id, &Mp4Track::id);
}

Mp4Movie parse_mp4_movie(ByteView moov_content) {
  Mp4Movie movie;
  movie.content = moov_content;
  for_each_box(moov_content, [&](std::string_view type, ByteView content) {
    if (type == "mvex") movie.is_fragmented = true;
    if (type == "trak") movie.tracks.push_back(parse_track(content));
  });
  return movie;
}

void check_limits(const Mp4Movie& movie, const Limits& limits) {
  limits.check_streams(std::ssize(movie.tracks));
  for (const Mp4Track& track : movie.tracks) {
    if (!track.is_raw_audio) limits.check_index_entries(track.sample_count);
  }
}

std::optional<Mp4Movie> read_mp4_movie(Input& input) {
  int64_t position = 0;
  for (int i = 0; i < kMostBoxesBeforeMovie; ++i) {
    const Bytes head = input.read(position, kLongestBoxHeader);
    const std::optional<BoxHeader> box = parse_header(head, input.size() - position);
    if (!box) break;
    if (box->type == "moov" && box->total_bytes <= kLargestMovieBytes) {
      Mp4Movie movie =
          parse_mp4_movie(input.pin(position, box->total_bytes).subspan(box->header_bytes));
      movie.position = position + box->header_bytes;
      check_limits(movie, input.limits());
      return movie;
    }
    if (i == 0 && box->type != "ftyp" && box->type != "mdat" && box->type != "wide" &&
        box->type != "free" && box->type != "skip") {
      break;
    }
    position += box->total_bytes;
  }
  return std::nullopt;
}

}  // namespace avdec
