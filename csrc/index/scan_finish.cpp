// How a Scan turns its pictures into frames in display order.
#include <algorithm>
#include <utility>

#include "index/first_frame.h"
#include "index/scan.h"

namespace avdec {

std::optional<VideoIndex> Scan::finish() {
  if (!is_understood()) return std::nullopt;
  // After a splice in mid-GOP, pictures may claim places that earlier ones have taken.
  if (index_.damage.empty() && orders_.has_revisit()) return std::nullopt;
  index_.clips = clip_finder_.clips();
  const std::vector<int32_t> guesses = put_in_display_order();
  index_.reorder_depth = reorder_depth();
  const bool begins_cleanly = pictures_[0].packet_index == 0 && pictures_[0].is_start;
  index_.geometry = begins_cleanly && geometry_ ? *geometry_ : hide_undecodable_head();

  std::vector<StartPoint> starts{{0, 0}};
  for (const Picture& picture : pictures_) {
    const auto frames_before = static_cast<int32_t>(index_.frames.size());
    if (picture.is_start) starts.push_back({picture.packet_index, frames_before});
    if (picture.is_shown)
      index_.frames.push_back({0, picture.packet_index, picture.last_packet_index});
  }
  if (index_.frames.empty()) throw_no_frames(header_);
  take_size_of_first_frame();
  index_.link_packets();
  for (const int32_t packet_index : guesses) {
    index_.doubt_neighbours_of(packet_index, index_.reorder_depth);
  }
  std::ranges::sort(starts, {}, &StartPoint::packet_index);
  for (const StartPoint& start : starts) {
    index_.add_start(start.packet_index, start.first_frame_index);
  }
  set_clock(index_, times_, container_, header_);
  return std::move(index_);
}

// With little understood, the stream is more likely unusual than damaged.
bool Scan::is_understood() const {
  const int64_t understood_count = std::ssize(pictures_) - std::ssize(broken_packets_);
  return understood_count > std::max<int64_t>(0, std::ssize(broken_packets_) - blank_count_);
}

// An edit can hide the end of a clip of another size.
void Scan::take_size_of_first_frame() {
  const auto after = std::ranges::upper_bound(sizes_, index_.frames[0].packet_index, {},
                                              &SizeChange::packet_index);
  if (after - sizes_.begin() < 2) return;
  index_.geometry.width = after[-1].width;
  index_.geometry.height = after[-1].height;
}

// The bitstream's order is what the decoder follows, but damage can upset it. Returns the packets
// whose place is a guess.
std::vector<int32_t> Scan::put_in_display_order() {
  std::vector<PacketTimes> times;
  for (const Picture& picture : pictures_) times.push_back(times_[picture.packet_index]);
  if (!index_.damage.empty() && pts_tell_order(times, container_)) {
    sort_by_pts();
    return {};
  }
  std::vector<int32_t> guesses = broken_packets_;
  auto stretch = pictures_.begin();
  for (const auto [packet_index, is_reference] : index_.damage) {
    const bool is_cut_off = packet_index == last_packet_index() &&
                            !std::ranges::binary_search(broken_packets_, packet_index);
    if (!is_reference || is_cut_off) continue;
    // The order starts anew at a keyframe, which this may have been.
    const auto next = std::ranges::lower_bound(stretch, pictures_.end(), packet_index, {},
                                               &Picture::packet_index);
    std::ranges::stable_sort(std::exchange(stretch, next), next, {}, &Picture::display_order);
    guesses.push_back(packet_index);
  }
  std::ranges::stable_sort(stretch, pictures_.end(), {}, &Picture::display_order);
  return guesses;
}

void Scan::sort_by_pts() {
  const auto pts = [&](const Picture& picture) { return times_[picture.packet_index].pts; };
  auto timeline = pictures_.begin();
  int64_t latest_pts = INT64_MIN;
  for (auto picture = timeline; picture != pictures_.end(); ++picture) {
    if (picture->is_start && pts(*picture) < latest_pts) {
      std::ranges::stable_sort(std::exchange(timeline, picture), picture, {}, pts);
      latest_pts = INT64_MIN;
    }
    latest_pts = std::max(latest_pts, pts(*picture));
  }
  std::ranges::stable_sort(timeline, pictures_.end(), {}, pts);
}

// Hidden pictures count too: the decoder reorders them like any other.
int Scan::reorder_depth() const {
  std::vector<FrameEntry> all;
  for (const Picture& picture : pictures_) all.push_back({0, picture.packet_index});
  return measure_reordering(all);
}

// Each decoder has its own rules for a stream that begins mid-GOP, so it is asked.
Geometry Scan::hide_undecodable_head() {
  const Owned<AVFrame> first = decode_first_frame(container_, header_, index_);
  const auto found = std::ranges::find(pictures_, first->pts, &Picture::packet_index);
  for (auto picture = pictures_.begin(); found != pictures_.end() && picture != found; ++picture) {
    picture->is_shown = false;
    index_.stray_packet_count = std::max(index_.stray_packet_count, picture->last_packet_index + 1);
  }
  std::erase_if(index_.damage, [&](const DamagedPacket& packet) {
    return packet.packet_index <= first->pts && packet.packet_index < index_.stray_packet_count;
  });
  return geometry_of(*first);
}

}  // namespace avdec
