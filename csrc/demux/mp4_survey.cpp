#include "demux/mp4_survey.h"

#include <set>

#include "demux/movie_fragment.h"
#include "io/read_window.h"

namespace avdec {
namespace {

using namespace mp4;

constexpr size_t kSearchedAtOnceBytes = 1 << 16;
constexpr int kMostBoxesBeforeLaterMovie = 16;
constexpr int64_t kLargestTypeBoxBytes = 256;
constexpr std::string_view kInnerBoxes[] = {"mfhd", "traf", "tfhd", "tfdt", "trun"};

FilePart part_of(const Mp4Movie& movie, int64_t origin) {
  FilePart part;
  part.start = part.view.origin = origin;
  for (const Mp4Track& track : movie.tracks) {
    if (track.description_count < 2 || track.is_encrypted) continue;
    const Mp4Descriptions descriptions(movie, track, origin);
    for (Patch& patch : descriptions.disguises()) part.view.patches.push_back(std::move(patch));
    part.descriptions.emplace(track.id, descriptions);
  }
  return part;
}

class Surveyor {
 public:
  Surveyor(Input& input, const Mp4Movie& movie) : window_(input), file_bytes_(input.size()) {
    begin_movie(movie, 0);
  }

  Mp4Survey survey() {
    for (int64_t position = movie_end_; position < file_bytes_;) position = step(position);
    if (found_.parts.size() > 1 || !found_.losses.empty() || is_mended_) {
      // FFmpeg would jump by them to where fragments were meant to be.
      for (const auto& [part, position] : segment_indexes_) {
        found_.parts[part].view.patches.push_back(free_type_at(position + 4));
      }
    }
    return std::move(found_);
  }

 private:
  struct Box {
    std::string type;
    int64_t start;
    int64_t content;
    int64_t end;  // as stated, so maybe past the file's
    bool is_open_ended;
  };

  // A track's last fragment, and the one before.
  struct Timeline {
    MovieFragment::Track last;
    std::optional<MovieFragment::Track> before;
  };

  FilePart& part() { return found_.parts.back(); }

  // Nothing for what cannot be the header of a box.
  std::optional<Box> box_at(int64_t position) {
    if (position >= file_bytes_) return std::nullopt;
    const ByteView head = window_.view(position, kLongestBoxHeader);
    const bool runs_to_end = field(head, 0) == 0;
    const auto box =
        parse_header(head, runs_to_end ? file_bytes_ - position : INT64_MAX - position);
    if (!box || !std::ranges::all_of(box->type, [](char c) { return c >= ' ' && c <= '~'; })) {
      return std::nullopt;
    }
    return Box{std::string(box->type), position, position + static_cast<int64_t>(box->header_bytes),
               position + static_cast<int64_t>(box->total_bytes), runs_to_end};
  }

  // Whether its size leads to the end of the file, or to what looks like another box.
  bool leads_on(const Box& box) {
    if (box.end >= file_bytes_) return box.end == file_bytes_;
    const std::optional<Box> next = box_at(box.end);
    return next && !std::ranges::count(kInnerBoxes, next->type) &&
           (next->end <= file_bytes_ || next->type == "moof" || next->type == "mdat");
  }

  bool leads_to_known_box(const Box& box) {
    const std::optional<Box> next = box_at(box.end);
    return next ? next->type == "moof" || is_harmless_box(next->type) : box.end == file_bytes_;
  }

  // The first fragment or joined file that begins in the range, or else the range's end.
  int64_t search(int64_t start, int64_t end) {
    for (; start < end; start += kSearchedAtOnceBytes) {
      const ByteView data = window_.view(start, kSearchedAtOnceBytes + kLongestBoxHeader);
      const auto count = std::min<int64_t>({kSearchedAtOnceBytes, end - start, std::ssize(data)});
      for (int64_t i = 0; i < count; ++i) {
        const bool is_fragment = has_text(data, i + 4, "moof") && has_text(data, i + 12, "mfhd");
        const bool is_file =
            has_text(data, i + 4, "ftyp") && field(data, i) <= kLargestTypeBoxBytes;
        if (is_fragment || is_file) return start + i;
      }
    }
    return end;
  }

  // Each of these returns where to go on.
  int64_t step(int64_t position) {
    const std::optional<Box> box = box_at(position);
    const std::optional<int64_t> stranger = std::exchange(stranger_, std::nullopt);
    if (!box) return lose_from(stranger.value_or(position));
    if (box->type == "moof") return take_fragment(*box);
    // One bit makes `moov` of `moof`.
    if (has_text(window_.view(position, kLongestBoxHeader), 12, "mfhd")) return lose_from(position);
    if (box->type == "ftyp" || box->type == "moov") return take_movie(*box);
    if (box->type == "mdat" && stranger) return lose_from(*stranger);
    if (box->type == "mdat") {
      return !box->is_open_ended && leads_on(*box) ? box->end : pass_data(*box, box->content);
    }
    // Its size may be wrong, and the fragments after it are worth more than it is.
    if (!leads_on(*box) || box->is_open_ended) {
      const int64_t next = search(position + 1, file_bytes_);
      if (box->type == "mfra" && box->end > next) return hide({position, next});
      if (box->end > next) return lose({position, next});
    }
    if (box->type == "sidx") segment_indexes_.emplace_back(found_.parts.size() - 1, position);
    if (!is_harmless_box(box->type)) stranger_ = position;
    return box->end;
  }

  int64_t lose_from(int64_t position) {
    return lose({position, search(position + 1, file_bytes_)});
  }

  int64_t lose(ByteRange range) {
    if (!is_appended_junk(range)) note_loss(range);
    return hide(range);
  }

  // What is left of a fragment begins with the zeros of a size or of a hole, or names a box.
  bool is_appended_junk(ByteRange range) {
    if (range.end < file_bytes_) return false;
    const ByteView data = window_.view(range.start, kSearchedAtOnceBytes);
    const std::string_view text(reinterpret_cast<const char*>(data.data()), data.size());
    return !text.starts_with('\0') && text.find("moof") == text.npos &&
           text.find("mdat") == text.npos;
  }

  void note_loss(ByteRange range) {
    if (found_.losses.empty() || found_.losses.back().end < range.start) {
      window_.input().limits().check_index_entries(std::ssize(found_.losses) + 1);
      found_.losses.push_back(range);
    }
    found_.losses.back().end = range.end;
  }

  int64_t hide(ByteRange range) {
    if (range.end - range.start < 8 && range.end < file_bytes_) {
      begin_timeline(range.end, range.start);  // there is no room for a box
    } else if (range.end == file_bytes_) {
      part().view.end = range.start;
    } else {
      part().view.patches.push_back(
          {range.start, header_bytes_of("free", range.end - range.start)});
    }
    return range.end;
  }

  int64_t take_movie(const Box& first) {
    std::optional<Box> box = first;
    bool is_harmless = true;
    for (int i = 0; box && box->type != "moov" && i < kMostBoxesBeforeLaterMovie; ++i) {
      if (box->type == "moof" && is_harmless) return first.end;  // `ftyp` in place of `styp`
      if (box->type == "moof") break;
      is_harmless &= i == 0 || is_harmless_box(box->type);
      box = box_at(box->end);
    }
    part().view.end = first.start;
    const bool is_usable = box && box->type == "moov" && box->end <= file_bytes_ &&
                           std::cmp_less_equal(box->end - box->start, kLargestMovieBytes);
    later_moov_ = is_usable ? window_.input().read(box->content, box->end - box->content) : Bytes();
    Mp4Movie movie = parse_mp4_movie(later_moov_);
    movie.position = is_usable ? box->content : first.start;
    check_limits(movie, window_.input().limits());
    begin_movie(movie, first.start);
    // Without tracks, the fragments that follow are lost too.
    return is_usable ? box->end : lose_from(first.start);
  }

  void begin_movie(const Mp4Movie& movie, int64_t origin) {
    movie_part_ = part_of(movie, origin);
    movie_bytes_ = std::ssize(movie.content);
    movie_end_ = movie.position + movie_bytes_;
    tracks_ = {track_extends_of(movie.content), {}};
    media_track_ids_.clear();
    removed_track_ids_.clear();
    for (const Mp4Track& track : movie.tracks) {
      tracks_.description_counts[track.id] = track.description_count;
      if (track.handler == "vide" || track.handler == "soun") media_track_ids_.push_back(track.id);
    }
    timelines_.clear();
    add_part(movie_part_);
  }

  // The same `moov`, with only the fragments from `start` on.
  void begin_timeline(int64_t start, int64_t previous_end) {
    part().view.end = previous_end;
    add_part(movie_part_);
    part().start = start;
    if (start - movie_end_ < 8) return;
    part().view.patches.push_back({movie_end_, header_bytes_of("free", start - movie_end_)});
  }

  void add_part(const FilePart& part) {
    // Each has FFmpeg read the tables of its `moov` again.
    window_.input().limits().check_index_entries(part_entries_ += 1 + movie_bytes_ / 64);
    found_.parts.push_back(part);
  }

  int64_t take_fragment(const Box& moof) {
    if (!leads_on(moof) || std::cmp_greater(moof.end - moof.start, kLargestFragmentBoxBytes)) {
      return lose_from(moof.start);
    }
    std::optional<Box> mdat = box_at(moof.end);
    while (mdat && (mdat->type == "free" || mdat->type == "wide")) mdat = box_at(mdat->end);
    if (mdat && mdat->type != "mdat") mdat.reset();
    if (!mdat && search(moof.content, moof.end) < moof.end) return lose_from(moof.start);
    bool has_moved = false;
    const std::optional<MovieFragment> fragment = read_fragment(moof, mdat, has_moved);
    if (!fragment) return lose_from(moof.start);
    const bool is_in_mdat = mdat && fragment->lies_within({mdat->content, mdat->end});
    if (is_in_mdat && !leads_to_known_box(*mdat)) {
      const int64_t data_end = std::min(fragment->data.end, file_bytes_);
      const int64_t next = search(mdat->content, data_end);
      if (next < data_end) return lose({moof.start, next});
    }
    accept(moof, *fragment, has_moved);
    if (!mdat) return moof.end;
    return pass_data(*mdat, std::max(mdat->content, std::min(fragment->data.end, mdat->end)));
  }

  // A fragment that states its own position has moved if bytes before it are missing.
  std::optional<MovieFragment> read_fragment(const Box& moof, const std::optional<Box>& mdat,
                                             bool& has_moved) {
    const ByteView box = window_.view(moof.start, moof.end - moof.start);
    const auto is_in_mdat = [&](const std::optional<MovieFragment>& fragment) {
      return fragment && mdat && fragment->lies_within({mdat->content, mdat->end});
    };
    auto fragment = parse_movie_fragment(box, moof.start, tracks_, part().view.origin);
    if (!is_in_mdat(fragment)) {
      auto moved = parse_movie_fragment(box, moof.start, tracks_, std::nullopt);
      if ((has_moved = is_in_mdat(moved))) fragment = std::move(moved);
    }
    if (!fragment) return std::nullopt;
    // Samples may lie elsewhere, but damage is far likelier where they lie partly in the `mdat`.
    const bool touches_mdat =
        mdat && fragment->data.start < mdat->end && fragment->data.end > moof.start;
    const bool is_placed =
        is_in_mdat(fragment) || (!touches_mdat && fragment->lies_within({movie_end_, file_bytes_}));
    const bool has_lost_samples = fragment->has_unused_entries && mdat &&
                                  std::cmp_less(fragment->data_bytes, mdat->end - mdat->content);
    const bool is_all_strange = fragment->tracks.empty() && has_new_stranger(*fragment);
    return is_placed && !has_lost_samples && !is_all_strange ? fragment : std::nullopt;
  }

  void accept(const Box& moof, const MovieFragment& fragment, bool has_moved) {
    if (std::ranges::any_of(fragment.tracks, [&](const auto& track) { return goes_back(track); })) {
      begin_timeline(moof.start, moof.start);
    }
    hide_strangers(moof, fragment);
    for (const int64_t position : fragment.base_positions) {
      if (has_moved) mend(position, moof.start - part().view.origin, 8);
    }
    for (const MovieFragment::Track& track : fragment.tracks) {
      if (const auto found = part().descriptions.find(track.id);
          found != part().descriptions.end()) {
        for (const int64_t position : track.run_positions) {
          found->second.note_samples(position, track.description);
        }
      }
      note_time(track);
    }
  }

  bool has_new_stranger(const MovieFragment& fragment) const {
    return std::ranges::any_of(fragment.strangers, [&](const MovieFragment::Stranger& stranger) {
      return !removed_track_ids_.contains(stranger.track_id);
    });
  }

  // A track that was taken out of `moov` leaves them behind. But one may be a track that is
  // missing.
  void hide_strangers(const Box& moof, const MovieFragment& fragment) {
    const bool is_complete = std::ranges::all_of(media_track_ids_, [&](uint32_t id) {
      return std::ranges::count(fragment.tracks, id, &MovieFragment::Track::id) > 0;
    });
    if (!is_complete && has_new_stranger(fragment)) note_loss({moof.start, moof.end});
    for (const auto [track_id, type_position] : fragment.strangers) {
      part().view.patches.push_back(free_type_at(type_position));
      if (is_complete) removed_track_ids_.insert(track_id);
    }
  }

  void note_time(MovieFragment::Track track) {
    const auto [found, is_first] = timelines_.try_emplace(track.id);
    auto& [last, before] = found->second;
    if (!is_first) {
      // For a fragment that alone lacks a time, FFmpeg would take the wrong one from `sidx`.
      is_mended_ |= (track.time_bytes == 0) != (last.time_bytes == 0);
      if (track.time_bytes == 0) track.dts = last.end();
      before = last;
    }
    last = std::move(track);
  }

  // FFmpeg hides the samples that lie before the end of the last fragment. That is right for an
  // overlap, but not where time starts again, or the last fragment's times are damaged.
  bool goes_back(const MovieFragment::Track& track) {
    const auto found = timelines_.find(track.id);
    if (track.time_bytes == 0 || found == timelines_.end()) return false;
    auto& [last, before] = found->second;
    if (before && last.time_bytes > 0 && before->end() + last.duration == track.dts &&
        std::max(before->end(), last.dts) - std::min(before->end(), last.dts) >=
            std::max(1u, before->last_sample_duration)) {
      mend(last.time_position, last.dts = before->end(), last.time_bytes);
    }
    const bool has_same_pace =
        last.duration / last.sample_count == track.duration / track.sample_count;
    return track.dts < last.dts ||
           (track.dts <= last.end() - last.last_sample_duration && !has_same_pace);
  }

  void mend(int64_t position, uint64_t value, int bytes) {
    Patch patch{position, {}};
    append_field(patch.bytes, value, bytes);
    part().view.patches.push_back(std::move(patch));
    is_mended_ = true;
  }

  // No sample is known to lie after `used_end`.
  int64_t pass_data(const Box& mdat, int64_t used_end) {
    const int64_t next =
        search(std::min(used_end, file_bytes_), leads_on(mdat) ? mdat.end : file_bytes_);
    if (next == file_bytes_ && mdat.end >= next) return next;
    if (next >= mdat.end) return next == mdat.end ? next : lose({mdat.end, next});
    part().view.patches.push_back({mdat.start, header_bytes_of("mdat", next - mdat.start)});
    is_mended_ = true;
    return next;
  }

  ReadWindow window_;
  int64_t file_bytes_;
  Mp4Survey found_;
  std::vector<std::pair<size_t, int64_t>> segment_indexes_;  // each one's part and position
  int64_t part_entries_ = 0;
  bool is_mended_ = false;
  std::optional<int64_t> stranger_;  // the box before, if it may be a `moof` that has lost its name

  // Of the `moov` in force:
  Bytes later_moov_;
  FilePart movie_part_;
  int64_t movie_bytes_ = 0;
  int64_t movie_end_ = 0;
  MovieTracks tracks_;
  std::vector<uint32_t> media_track_ids_;
  std::set<uint64_t> removed_track_ids_;
  std::map<uint32_t, Timeline> timelines_;
};

}  // namespace

Mp4Survey survey_mp4(Input& input, const Mp4Movie& movie) {
  if (!movie.is_fragmented) return {{part_of(movie, 0)}, {}};
  return Surveyor(input, movie).survey();
}

}  // namespace avdec
