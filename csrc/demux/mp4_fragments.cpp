#include "demux/mp4_fragments.h"

#include <array>

#include "demux/track_fragment.h"
#include "io/read_window.h"

namespace avdec {
namespace {

using namespace mp4;

constexpr size_t kFragmentHeaderBytes = 8;
constexpr uint64_t kLargestDts = uint64_t{1} << 59;

// What FFmpeg adds to each time in the fragments. It hides none of their samples.
std::optional<int64_t> shift_of_edits(const Mp4Movie& movie, const Mp4Track& track) {
  const ByteView list = child(child(track.content, "edts"), "elst");
  const int time_bytes = field(list, 0, 1) == 1 ? 8 : 4;
  const Table edits(list, 2 * time_bytes + 4);
  if (edits.count == 0) return 0;
  const uint64_t movie_scale = time_scale_of(child(movie.content, "mvhd"));
  const uint64_t track_scale = time_scale_of(child(child(track.content, "mdia"), "mdhd"));
  const uint64_t delay = edits.count == 2 ? edits.get(0, 0, time_bytes) : 0;
  const uint64_t start = edits.get(edits.count - 1, time_bytes, time_bytes);
  if (track.sample_count > 0 || track.edit_count != 1 || edits.count > 2 || movie_scale == 0 ||
      std::max({delay, start, movie_scale, track_scale}) > INT32_MAX) {
    return std::nullopt;
  }
  return static_cast<int64_t>((delay * track_scale + movie_scale / 2) / movie_scale - start);
}

}  // namespace

// Goes through the file's boxes once. Each method returns false to give up.
class Mp4Fragments::Walk {
 public:
  Walk(Input& input, const Mp4Movie& movie, const Mp4Track& track, Mp4Fragments& found)
      : window_(input),
        movie_(movie),
        track_(track),
        found_(found),
        extends_(track_extends_of(movie.content)) {
    const ByteView tables = child(child(child(track.content, "mdia"), "minf"), "stbl");
    const Table durations(child(tables, "stts"), 8);
    for (size_t i = 0; i < durations.count; ++i) {
      last_duration_ = durations.get(i, 4);
      next_dts_ += durations.get(i, 0) * last_duration_;
    }
  }

  bool read_file() {
    const int64_t file_bytes = window_.input().size();
    for (int64_t position = 0; position < file_bytes;) {
      const ByteView head = window_.view(position, kLongestBoxHeader);
      const std::optional<BoxHeader> box = parse_header(head, file_bytes - position);
      const bool is_as_stated =
          box && (field(head, 0) == 1 ? field(head, 8, 8) : field(head, 0)) == box->total_bytes;
      if (!box || !read_box(position, *box)) return false;
      position += box->total_bytes;
      // A damaged size takes in the rest of the file.
      if (!is_as_stated && data_end_ != file_bytes) return false;
    }
    // With a segment index FFmpeg may meet the fragments one by one, and shifts only the later.
    return !unplaced_ && !(has_segment_index_ && (shift_has_grown_ || has_times_ != true));
  }

 private:
  struct Range {
    int64_t start;
    int64_t end;
  };

  bool read_box(int64_t position, const BoxHeader& box) {
    const Range content{position + static_cast<int64_t>(box.header_bytes),
                        position + static_cast<int64_t>(box.total_bytes)};
    has_segment_index_ |= box.type == "sidx";
    if (box.type == "ftyp") return position < movie_.position;
    if (box.type == "moov") return content.start == movie_.position;
    if (box.type == "mdat") {
      const Range samples = std::exchange(unplaced_, std::nullopt).value_or(content);
      return samples.start >= content.start && samples.end <= content.end;
    }
    if (box.type != "moof") return is_harmless_box(box.type);
    if (position < movie_.position || unplaced_ || box.total_bytes > kLargestFragmentBoxBytes) {
      return false;
    }
    const ByteView moof = window_.view(content.start, content.end - content.start);
    bool is_sound =
        has_only_whole_boxes(moof) && child(moof, "mfhd").size() == kFragmentHeaderBytes;
    data_end_ = position;
    for_each_box(moof, [&](std::string_view type, ByteView inner) {
      is_sound = is_sound && (type == "traf" ? read_track_fragment(position, inner)
                                             : type == "mfhd" || is_harmless_box(type));
    });
    is_past_first_fragment_ = true;
    return is_sound;
  }

  bool read_track_fragment(int64_t moof_position, ByteView traf) {
    const auto header = parse_fragment_header(traf, extends_, moof_position, data_end_);
    if (!header || !has_text(traf, 4, "tfhd") || !has_only_whole_boxes(traf) ||
        std::cmp_greater(header->base, window_.input().size()) || header->description != 1) {
      return false;
    }
    const bool is_ours = header->track_id == track_.id;
    bool is_sound = true, has_time = false, has_run = false, has_stranger = false;
    for_each_box(traf, [&](std::string_view type, ByteView box) {
      has_stranger |= type != "tfhd" && type != "tfdt" && type != "trun";
      if (type == "tfdt" && is_ours) {
        is_sound = is_sound && !has_run && set_time(field(box, 4, field(box, 0, 1) ? 8 : 4));
        has_time = true;
      } else if (type == "trun") {
        const TrackRun run(box, header->defaults);
        // FFmpeg does not place a run right after the one before, as the standard does.
        const bool is_placed = run.data_offset() || !has_run;
        const int64_t position = static_cast<int64_t>(header->base) + run.data_offset().value_or(0);
        is_sound = is_sound && is_placed && pass_run(run, position) &&
                   (!is_ours || keep_run(box, header->defaults, position));
        has_run = true;
      }
    });
    if (!has_run) return is_sound && !has_stranger;  // which may be a `trun` that has lost its name
    if (!is_ours) return is_sound;
    if (!has_times_) has_times_ = has_time;
    return is_sound && *has_times_ == has_time;
  }

  // Clocks are rounded, but a longer step is a lost fragment, and FFmpeg hides what overlaps.
  bool set_time(uint64_t dts) {
    if (found_.sample_count_ > 0 &&
        std::max(dts, next_dts_) - std::min(dts, next_dts_) >= last_duration_) {
      return false;
    }
    next_dts_ = dts;
    return true;
  }

  bool pass_run(const TrackRun& run, int64_t position) {
    if (!run.is_whole() || run.has_room_to_spare() || position < 0) return false;
    const uint64_t bytes = run.total_bytes();
    if (std::cmp_greater(bytes, window_.input().size())) return false;
    if (run.count() > 0) data_end_ = position + static_cast<int64_t>(bytes);
    return true;
  }

  // Just after pass_run().
  bool keep_run(ByteView box, SampleDefaults defaults, int64_t position) {
    const TrackRun run(box, defaults);
    const uint32_t count = run.count();
    if (count == 0) return true;
    if (next_dts_ > kLargestDts || data_end_ - position < count) return false;
    window_.input().limits().check_index_entries(found_.sample_count_ += count);
    found_.runs_.push_back(
        {{box.begin(), box.end()}, defaults, position, static_cast<int64_t>(next_dts_)});
    const Range before = unplaced_.value_or(Range{position, data_end_});
    unplaced_ = {std::min(before.start, position), std::max(before.end, data_end_)};
    for (uint32_t i = 0; i < count; ++i) {
      const int64_t offset = run.pts_offset(i);
      next_dts_ += last_duration_ = run.duration(i);
      if (last_duration_ == 0 || last_duration_ > kLongestSampleTicks ||
          std::cmp_greater(std::abs(offset), kLongestSampleTicks)) {
        return false;
      }
      if (-offset <= found_.offset_shift_) continue;
      found_.offset_shift_ = -offset;
      shift_has_grown_ |= is_past_first_fragment_ || found_.head_;
    }
    return true;
  }

  ReadWindow window_;
  const Mp4Movie& movie_;
  const Mp4Track& track_;
  Mp4Fragments& found_;
  TrackExtends extends_;
  int64_t data_end_ = 0;           // of the last run of any track
  std::optional<Range> unplaced_;  // of our samples, until an `mdat` is seen to hold them
  uint64_t next_dts_ = 0;
  uint64_t last_duration_ = 0;
  std::optional<bool> has_times_;  // whether our fragments have `tfdt` boxes: all do, or none
  bool has_segment_index_ = false;
  bool is_past_first_fragment_ = false;
  bool shift_has_grown_ = false;
};

std::optional<Mp4Fragments> Mp4Fragments::read(Input& input, const Mp4Movie& movie,
                                               const Mp4Track& track) {
  Mp4Fragments found;
  const std::optional<int64_t> edit_shift = shift_of_edits(movie, track);
  if (!edit_shift || !track.composition_shift.empty()) return std::nullopt;
  found.edit_shift_ = *edit_shift;
  found.sample_count_ = track.sample_count;
  if (track.sample_count > 0 && !(found.head_ = LongTrack::of(movie, track))) return std::nullopt;
  if (!Walk(input, movie, track, found).read_file()) return std::nullopt;
  return found;
}

bool Mp4Fragments::visit_samples(const SampleVisitor& visit) const {
  std::array<Mp4Sample, kBatchSamples> batch;
  const auto visit_shifted = [&](std::span<const Mp4Sample> samples) {
    const std::span shifted(batch.begin(), std::ranges::copy(samples, batch.begin()).out);
    for (Mp4Sample& sample : shifted) sample.pts += offset_shift_;
    return visit(shifted);
  };
  if (head_ && !head_->visit_samples(visit_shifted)) return false;
  size_t filled = 0;
  for (const Run& stored : runs_) {
    const TrackRun run(stored.box, stored.defaults);
    int64_t position = stored.position, dts = stored.dts + edit_shift_ + offset_shift_;
    for (uint32_t i = 0, count = run.count(); i < count; ++i) {
      const uint32_t size = run.size(i), duration = run.duration(i);
      batch[filled++] = {.position = position,
                         .size = static_cast<int32_t>(size),
                         .pts = dts + run.pts_offset(i),
                         .duration = duration,
                         .is_key = run.is_key(i),
                         .is_hidden = false};
      filled %= batch.size();
      if (filled == 0 && !visit(batch)) return false;
      position += size;
      dts += duration;
    }
  }
  return visit(std::span(batch).first(filled));
}

}  // namespace avdec
