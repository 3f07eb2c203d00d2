#include "demux/long_track.h"

#include <array>

#include "demux/mp4_boxes.h"

namespace avdec {
namespace {

using namespace mp4;

constexpr std::string_view kHiddenBoxes[] = {"stsz", "stsc", "stco", "co64",
                                             "stss", "ctts", "sdtp"};
// These stay, for FFmpeg to take the codec, the duration and the frame rate from.
constexpr std::string_view kShownBoxes[] = {"stsd", "stts"};
constexpr uint64_t kNormalRate = 1 << 16;

// Gives the values of a table of counts and values, one at a time.
class Runs {
 public:
  explicit Runs(ByteView box) : table_(box, 8) {}

  // UINT64_MAX where the table has ended or is odd.
  uint64_t next() {
    if (left_ == 0) {
      if (entry_ == table_.count || (left_ = table_.get(entry_, 0)) == 0) return UINT64_MAX;
      value_ = table_.get(entry_++, 4);
    }
    --left_;
    return value_;
  }

 private:
  Table table_;
  size_t entry_ = 0;
  uint64_t left_ = 0;
  uint64_t value_ = 0;
};

}  // namespace

std::optional<LongTrack> LongTrack::find(const Mp4Movie& movie, uint32_t fewest_samples) {
  // Among several, FFmpeg's "best" goes by the sizes of the samples.
  if (movie.is_fragmented || movie.count_tracks("vide") != 1) return std::nullopt;
  const Mp4Track& track = *std::ranges::find(movie.tracks, "vide", &Mp4Track::handler);
  if (track.sample_count < fewest_samples || movie.find(track.id) != &track) return std::nullopt;
  return of(movie, track);
}

std::optional<LongTrack> LongTrack::of(const Mp4Movie& movie, const Mp4Track& track) {
  LongTrack found;
  found.track_ = &track;
  if (!found.read_edit(movie)) return std::nullopt;
  found.tables_ = child(child(child(found.track_->content, "mdia"), "minf"), "stbl");
  bool is_ordinary = true;
  for_each_box(found.tables_, [&](std::string_view type, ByteView) {
    if (std::ranges::count(kHiddenBoxes, type)) {
      const auto* type_bytes = reinterpret_cast<const uint8_t*>(type.data());
      found.table_positions_.push_back(movie.position + (type_bytes - movie.content.data()));
    } else {
      is_ordinary &= std::ranges::count(kShownBoxes, type) > 0;
    }
  });
  return is_ordinary ? std::optional(found) : std::nullopt;
}

bool LongTrack::read_edit(const Mp4Movie& movie) {
  const ByteView list = child(child(track_->content, "edts"), "elst");
  if (list.empty()) return true;
  const Table edits(list, 12), offsets(track_->composition_offsets, 8);
  const uint64_t movie_scale = time_scale_of(child(movie.content, "mvhd"));
  const uint64_t track_scale = time_scale_of(child(child(track_->content, "mdia"), "mdhd"));
  if (field(list, 0, 1) != 0 || edits.count != 1 || edits.get(0, 8) != kNormalRate ||
      movie_scale == 0 || movie_scale > INT32_MAX || track_scale > kLongestSampleTicks) {
    return false;
  }
  edit_ticks_ = (edits.get(0, 0) * track_scale + movie_scale / 2) / movie_scale;
  edit_start_ = edits.get(0, 4);
  return edit_ticks_ > 0 && edits.get(0, 4) == (offsets.count ? offsets.get(0, 4) : 0);
}

bool LongTrack::visit_samples(const SampleVisitor& visit) const {
  const Mp4Track& track = *track_;
  const Table chunks(track.chunk_positions, track.chunk_position_bytes);
  const Table layout(track.chunk_layout, 12);
  const ByteView key_box = child(tables_, "stss");
  const Table keys(key_box, 4);
  if (layout.count == 0 || layout.get(0, 0) != 1 || field(track.sample_sizes, 4) != 0 ||
      track.sample_sizes.size() < 12 + 4 * uint64_t{track.sample_count}) {
    return false;
  }
  Runs durations(child(tables_, "stts")), offsets(track.composition_offsets);
  std::array<Mp4Sample, kBatchSamples> batch;
  uint64_t sample = 0;
  int64_t dts = -edit_start_;
  size_t layout_entry = 0, key_entry = 0;
  for (size_t chunk = 0; chunk < chunks.count; ++chunk) {
    layout_entry += layout_entry + 1 < layout.count && layout.get(layout_entry + 1, 0) == chunk + 1;
    const uint64_t end = sample + layout.get(layout_entry, 4);
    uint64_t position = chunks.get(chunk, 0, track.chunk_position_bytes);
    if (end == sample || end > track.sample_count) return false;
    for (; sample < end; ++sample) {
      const uint64_t size = big_endian(&track.sample_sizes[12 + 4 * sample], 4);
      const uint64_t duration = durations.next();
      const uint64_t offset = track.composition_offsets.empty() ? 0 : offsets.next();
      if (duration == 0 || duration > kLongestSampleTicks || offset > kLongestSampleTicks)
        return false;
      const int64_t pts = dts + static_cast<int64_t>(offset);
      const bool is_listed = key_entry < keys.count && keys.get(key_entry, 0) == sample + 1;
      if (pts < 0 || pts >= edit_ticks_) return false;
      batch[sample % kBatchSamples] = {.position = static_cast<int64_t>(position),
                                       .size = static_cast<int32_t>(size),
                                       .pts = pts,
                                       .duration = static_cast<int64_t>(duration),
                                       .is_key = is_listed || key_box.empty(),
                                       .is_hidden = false};
      if ((sample + 1) % kBatchSamples == 0 && !visit(batch)) return false;
      key_entry += is_listed;
      position += size;
      dts += duration;
    }
  }
  return sample == track.sample_count && layout_entry + 1 == layout.count &&
         key_entry == keys.count && visit(std::span(batch).first(sample % kBatchSamples));
}

}  // namespace avdec
