#include "index/clock.h"

#include <algorithm>

namespace avdec {
namespace {

constexpr AVRational kFallbackFrameRate{25, 1};
// As kLargestTimestamp, for durations.
constexpr int64_t kLongestDuration = int64_t{1} << 40;

bool is_usable(int64_t timestamp) {
  return timestamp > -kLargestTimestamp && timestamp < kLargestTimestamp;
}

bool has_second_field(const VideoIndex& index, const FrameEntry& frame, int64_t duration,
                      int64_t period) {
  if (index.tier != IndexTier::kDecode) return frame.last_packet_index != frame.packet_index;
  const int32_t next = frame.packet_index + 1;
  return duration <= (period + 1) / 2 && next < std::ssize(index.packets) &&
         index.frame_of_packet[next] < 0;
}

struct Stamps {
  std::vector<int64_t> values;  // one for each frame, in display order
  int64_t lead = 0;             // by which they all lie after the frames' own times
};

// A frame is due when the decoder gives it out, which is `depth` packets after its turn.
Stamps stamps_from_decode_times(std::vector<int64_t> times, int depth) {
  std::ranges::sort(times);
  const int64_t first = times[0];
  times.erase(times.begin(), times.begin() + depth);
  times.resize(times.size() + depth, AV_NOPTS_VALUE);
  return {times, times[0] - first};
}

Stamps choose_stamps(const VideoIndex& index, std::span<const PacketTimes> times,
                     const Container& container) {
  std::vector<int64_t> pts, dts;
  pts.reserve(index.frames.size());
  dts.reserve(index.frames.size());
  for (const FrameEntry& frame : index.frames) {
    pts.push_back(times[frame.packet_index].pts);
    dts.push_back(times[frame.packet_index].dts);
  }
  const int depth = measure_reordering(index.frames);
  if (!stores_pts(container) || std::ranges::none_of(pts, is_usable)) {
    if (std::ranges::all_of(dts, is_usable)) return stamps_from_decode_times(dts, depth);
  } else if (depth > 0 && std::ranges::all_of(times, is_usable, &PacketTimes::pts) &&
             !pts_tell_order(times, container)) {
    return stamps_from_decode_times(pts, depth);
  }
  return {std::move(pts)};
}

}  // namespace

bool is_stray(int64_t before, int64_t own, int64_t after, AVRational time_base) {
  if (!is_usable(before) || !is_usable(own) || !is_usable(after) || before > after) return false;
  return std::max(own - after, before - own) >= av_q2d(av_inv_q(time_base));
}

bool stores_pts(const Container& container) {
  return container.format() != "avi" && container.format() != "asf";
}

bool pts_tell_order(std::span<const PacketTimes> times, const Container& container) {
  return stores_pts(container) && std::ranges::all_of(times, is_usable, &PacketTimes::pts) &&
         !std::ranges::is_sorted(times, {}, &PacketTimes::pts);
}

int64_t frame_period_ticks(const StreamHeader& header) {
  const AVRational rate = header.frame_rate.num > 0 ? header.frame_rate : kFallbackFrameRate;
  return std::clamp<int64_t>(ff::av_rescale_q(1, av_inv_q(rate), header.time_base), 1,
                             kLongestDuration);
}

void set_clock(VideoIndex& index, std::span<const PacketTimes> times, const Container& container,
               const StreamHeader& header) {
  const auto [stamps, lead] = choose_stamps(index, times, container);
  const int64_t period = frame_period_ticks(header);
  const double one_second = av_q2d(av_inv_q(header.time_base));
  std::optional<int64_t> shift;
  int64_t previous = 0, duration = 0;
  for (size_t i = 0; i < index.frames.size(); ++i) {
    FrameEntry& frame = index.frames[i];
    frame.ticks = previous + duration;
    const bool has_neighbours = i > 0 && i + 1 < stamps.size();
    if (is_usable(stamps[i]) &&
        !(has_neighbours && is_stray(stamps[i - 1], stamps[i], stamps[i + 1], header.time_base))) {
      if (!shift) index.first_pts = stamps[i] - lead - frame.ticks;
      // A long step back is a new timeline, which continues one frame later.
      if (!shift || previous - (stamps[i] + *shift) >= one_second) shift = frame.ticks - stamps[i];
      frame.ticks = std::max(previous, stamps[i] + *shift);
    }
    previous = frame.ticks = std::min(frame.ticks, kLargestTimestamp);
    duration = std::min(times[frame.packet_index].duration, kLongestDuration);
    if (has_second_field(index, frame, duration, period)) {
      duration += std::min(times[frame.packet_index + 1].duration, kLongestDuration);
    }
    // AVI marks a longer frame by empty chunks, so a packet's own duration is always one tick.
    if (duration <= 0 || container.format() == "avi") duration = period;
  }
  index.time_base = header.time_base;
  index.last_duration_ticks = duration;
}

AVRational stated_frame_rate(Container& container, const StreamHeader& header,
                             const VideoIndex* index) {
  // Where the first fragment's rate fits all the frames, the others would not change it.
  const auto fits = [&](AVRational rate) {
    const __int128 ticks = index->frames.back().ticks + index->last_duration_ticks;
    return ticks * rate.num * index->time_base.num ==
           __int128{std::ssize(index->frames)} * rate.den * index->time_base.den;
  };
  if (!index || !fits(header.frame_rate)) container.complete_frame_rates();
  return header.frame_rate;
}

std::optional<double> stored_duration(Container& container, const StreamHeader& header) {
  if ((!header.mp4_track && container.format() != "avi") || header.duration_ticks <= 0) {
    return std::nullopt;
  }
  std::unique_ptr<Demuxer> demuxer = container.borrow_demuxer(header.stream_index);
  AVStream& stream = demuxer->stream(header.stream_index);
  const auto entry = [&](int i) { return *ff::avformat_index_get_entry(&stream, i); };
  const int count = ff::avformat_index_get_entries_count(&stream);
  int first = 0, last = count - 1;
  while (first <= last && entry(first).flags & AVINDEX_DISCARD_FRAME) ++first;
  while (first <= last && entry(last).flags & AVINDEX_DISCARD_FRAME) --last;
  // These are decode times, so round the ends of an edit they overstate the span by a few frames.
  if (first > 0 || last < count - 1) last = std::max(first, last - kDeepestReordering);
  const bool covers =
      first < count && entry(count - 1).pos <= container.input().size() - entry(count - 1).size &&
      static_cast<double>(entry(last).timestamp) - entry(first).timestamp <= header.duration_ticks;
  container.give_back(std::move(demuxer));
  if (!covers) return std::nullopt;
  return header.duration_ticks * av_q2d(header.time_base);
}

}  // namespace avdec
