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
  index_.frames.reserve(pictures_.size());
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
  if (!index_.damage.empty()) {
    std::vector<PacketTimes> times;
    for (const Picture& picture : pictures_) times.push_back(times_[picture.packet_index]);
    if (pts_tell_order(times, container_)) {
      sort_by_pts();
      return {};
    }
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
    if (pts(*picture) <= latest_pts && begins_timeline({timeline, picture}, *picture)) {
      std::ranges::stable_sort(std::exchange(timeline, picture), picture, {}, pts);
      latest_pts = INT64_MIN;
    }
    latest_pts = std::max(latest_pts, pts(*picture));
  }
  std::ranges::stable_sort(timeline, pictures_.end(), {}, pts);
}

// For a picture that is not shown after all of `timeline`. If it is a keyframe it may be a broken
// one.
bool Scan::begins_timeline(std::span<const Picture> timeline, const Picture& picture) const {
  const auto part_of = [&](const Picture& one) {
    return container_.layout().start_of_part_with(index_.packets[one.packet_index].position);
  };
  if (picture.is_start || part_of(picture) != part_of(timeline.back())) return true;
  if (!std::ranges::binary_search(broken_packets_, picture.packet_index)) return false;
  const int64_t pts = times_[picture.packet_index].pts;
  int later_count = 0;
  for (const Picture& earlier : timeline.last(std::min<size_t>(timeline.size(), kReorderHorizon))) {
    const int64_t earlier_pts = times_[earlier.packet_index].pts;
    if (earlier_pts == pts || (later_count += earlier_pts > pts) > kDeepestReordering) return true;
  }
  return false;
}

// Hidden pictures count too: the decoder reorders them like any other.
int Scan::reorder_depth() const {
  std::vector<FrameEntry> all;
  all.reserve(pictures_.size());
  for (const Picture& picture : pictures_) all.push_back({0, picture.packet_index});
  return measure_reordering(all);
}

// Each decoder has its own rules for a stream that begins mid-GOP, so it is asked. H.264's shows an
// I picture that looks like a start, and may then leave out some of the pictures that follow.
Geometry Scan::hide_undecodable_head() {
  std::vector<size_t> places(index_.packets.size(), SIZE_MAX);
  for (size_t i = 0; i < pictures_.size(); ++i) places[pictures_[i].packet_index] = i;
  const size_t start_place =
      std::ranges::find(pictures_, true, &Picture::is_start) - pictures_.begin();
  std::vector<bool> has_come_out(pictures_.size());
  Owned<AVFrame> first;
  size_t last_place = 0, unbroken_count = 0;
  const std::vector<int32_t> failed_packets =
      decode_head(container_, header_, index_, [&](Owned<AVFrame> frame) {
        const size_t place = places[frame->pts];
        if (!first) first = std::move(frame);
        if (place == SIZE_MAX) return false;
        has_come_out[place] = true;
        unbroken_count = place == last_place + 1 ? unbroken_count + 1 : 0;
        last_place = place;
        return place < start_place && unbroken_count < kReorderHorizon;
      });
  if (!first) throw_no_frames(header_);

  bool has_begun = false;
  for (size_t i = 0; i < last_place; ++i) {
    Picture& picture = pictures_[i];
    has_begun |= has_come_out[i];
    const bool is_damaged = std::ranges::binary_search(failed_packets, picture.packet_index) ||
                            std::ranges::binary_search(broken_packets_, picture.packet_index);
    if (has_come_out[i] || (has_begun && is_damaged)) continue;
    picture.is_shown = false;
    index_.stray_packet_count = std::max(index_.stray_packet_count, picture.last_packet_index + 1);
  }
  std::erase_if(index_.damage, [&](const DamagedPacket& packet) {
    return packet.packet_index <= first->pts && packet.packet_index < index_.stray_packet_count;
  });
  if (is_painted_over_gray(header_, *first)) {
    index_.add_damage({static_cast<int32_t>(first->pts), true});
    index_.add_damage({0, true});
  }
  return geometry_of(*first);
}

}  // namespace avdec
