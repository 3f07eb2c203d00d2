#include "demux/movie_fragment.h"

namespace avdec::mp4 {
namespace {

constexpr uint64_t kFarthestByte = uint64_t{1} << 56;
constexpr uint32_t kMostRunSamples = 1 << 26;

class FragmentParser {
 public:
  FragmentParser(ByteView box, int64_t position, const MovieTracks& tracks,
                 std::optional<int64_t> origin)
      : box_(box), position_(position), tracks_(tracks), origin_(origin), data_end_(position) {}

  std::optional<MovieFragment> parse() {
    const std::optional<BoxHeader> header = parse_header(box_, box_.size());
    if (!header) return std::nullopt;
    const ByteView moof = box_.subspan(header->header_bytes);
    bool is_sound = has_only_whole_boxes(moof) && child(moof, "mfhd").size() == 8,
         has_track = false;
    for_each_box(moof, [&](std::string_view type, ByteView content) {
      has_track |= type == "traf";
      if (type == "traf") is_sound = is_sound && read_track(content);
      is_sound &= type != "mdat";  // as after a size that is too large
      found_.has_unused_entries |=
          type != "traf" && type != "mfhd" && type != "pssh" && !is_harmless_box(type);
    });
    found_.has_unused_entries |= !has_track;
    return is_sound ? std::optional(std::move(found_)) : std::nullopt;
  }

 private:
  int64_t position_of(ByteView part) const { return position_ + (part.data() - box_.data()); }

  bool is_described(const FragmentHeader& header) const {
    const auto count = tracks_.description_counts.find(header.track_id);
    return count != tracks_.description_counts.end() && header.description >= 1 &&
           header.description <= count->second;
  }

  bool read_track(ByteView traf) {
    std::optional<FragmentHeader> header =
        parse_fragment_header(traf, tracks_.extends, position_, data_end_);
    if (!has_only_whole_boxes(traf)) return false;
    if (!header || !is_described(*header)) {
      found_.strangers.push_back({field(child(traf, "tfhd"), 4), position_of(traf) - 4});
      return true;
    }
    if (!header->stated_base.empty()) {
      found_.base_positions.push_back(position_of(header->stated_base));
      header->base = origin_ ? header->base + *origin_ : position_;
    }
    MovieFragment::Track track{header->track_id, header->description, {}};
    bool is_sound = header->base < kFarthestByte, has_run = false;
    for_each_box(traf, [&](std::string_view type, ByteView box) {
      if (type == "tfdt") is_sound = is_sound && read_time(box, track);
      if (type == "trun") is_sound = is_sound && read_run({box, header->defaults}, *header, track);
      has_run |= type == "trun";
    });
    found_.has_unused_entries |= !has_run;
    if (!track.run_positions.empty()) found_.tracks.push_back(std::move(track));
    return is_sound;
  }

  bool read_time(ByteView box, MovieFragment::Track& track) const {
    track.time_bytes = field(box, 0, 1) ? 8 : 4;
    if (std::ssize(box) < 4 + track.time_bytes) return false;
    track.time_position = position_of(box) + 4;
    track.dts = field(box, 4, track.time_bytes);
    return true;
  }

  bool read_run(const TrackRun& run, const FragmentHeader& header, MovieFragment::Track& track) {
    if (!run.is_whole() || run.count() > kMostRunSamples) return false;
    found_.has_unused_entries |= run.has_room_to_spare();
    if (run.count() == 0) return true;
    const bool continues = !run.data_offset() && !track.run_positions.empty();
    const int64_t start =
        continues ? data_end_ : static_cast<int64_t>(header.base) + run.data_offset().value_or(0);
    const uint64_t bytes = run.total_bytes();
    if (start < 0 || std::cmp_greater(start, kFarthestByte) || bytes > kFarthestByte ||
        run.has_empty_sample())
      return false;
    data_end_ = start + static_cast<int64_t>(bytes);
    found_.data = {std::min(found_.data.start, start), std::max(found_.data.end, data_end_)};
    found_.data_bytes += bytes;
    track.run_positions.push_back(start);
    track.duration += run.total_duration();
    track.sample_count += run.count();
    track.last_sample_duration = run.duration(run.count() - 1);
    return true;
  }

  ByteView box_;
  int64_t position_;
  const MovieTracks& tracks_;
  std::optional<int64_t> origin_;
  int64_t data_end_;
  MovieFragment found_;
};

}  // namespace

std::optional<MovieFragment> parse_movie_fragment(ByteView box, int64_t position,
                                                  const MovieTracks& tracks,
                                                  std::optional<int64_t> origin) {
  return FragmentParser(box, position, tracks, origin).parse();
}

}  // namespace avdec::mp4
