// An index from the headers of every packet.
#include <algorithm>
#include <utility>

#include "bitstream/order_history.h"
#include "index/builders.h"
#include "index/clip_finder.h"
#include "index/clock.h"
#include "index/first_frame.h"
#include "index/transport_loss.h"

namespace avdec {
namespace {

// A frame, a hidden picture, or a broken packet that is taken for a frame.
struct Picture {
  int64_t display_order;
  int32_t packet_index;
  int32_t last_packet_index;
  bool is_shown;
  bool is_start;
};

struct SizeChange {
  int32_t packet_index;
  int width;
  int height;
};

class Scan {
 public:
  Scan(Container& container, const StreamHeader& header, Classifier& classifier)
      : container_(container),
        header_(header),
        classifier_(classifier),
        clip_finder_(container, header) {
    index_.tier = IndexTier::kScan;
    const ByteView extradata = extradata_of(*header.codec);
    extradata_.assign(extradata.begin(), extradata.end());
  }

  bool read_packets(size_t most_frames) {
    const std::unique_ptr<Demuxer> demuxer = container_.borrow_demuxer(header_.stream_index);
    const Owned<AVPacket> packet = make_packet();
    std::vector<int32_t> flagged;
    while (startable_frame_count_ < most_frames && demuxer->read(*packet)) {
      container_.input().limits().check_index_entries(std::ssize(index_.packets) + 1);
      if (!add(*packet)) return false;
      if (packet->flags & AV_PKT_FLAG_CORRUPT) flagged.push_back(last_packet_index());
    }
    if (pictures_.empty()) return false;
    const bool is_at_end = startable_frame_count_ < most_frames;
    if (is_at_end && container_.format() == "mpegts") {
      for (const DamagedPacket& damaged :
           find_transport_losses(container_.input(), index_.packets, times_, roles_, flagged)) {
        index_.add_damage(damaged);
      }
    } else if (is_at_end && !flagged.empty() && flagged.back() == last_packet_index()) {
      end_in_partial_packet();
    }
    // With so little understood, the stream is more likely unusual than damaged.
    const int64_t understood_count = std::ssize(pictures_) - std::ssize(broken_packets_);
    return understood_count > std::max<int64_t>(0, std::ssize(broken_packets_) - blank_count_);
  }

  std::optional<VideoIndex> finish() {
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

 private:
  int32_t last_packet_index() const { return static_cast<int32_t>(index_.packets.size() - 1); }

  bool add(const AVPacket& packet) {
    const auto packet_index = static_cast<int32_t>(index_.packets.size());
    index_.packets.push_back(record_of(packet));
    times_.emplace_back(packet);
    const bool is_reconfigured = take_new_extradata(packet);
    const PacketFacts facts = classifier_.inspect(payload(packet));
    if (facts.is_reference()) {
      latest_pts_ = facts.is_start ? packet.pts : std::max(latest_pts_, packet.pts);
    }
    roles_.push_back({facts.is_start, facts.is_reference()});
    container_.input().limits().check_pixels(facts.width, facts.height);
    const bool is_placeholder =
        !facts.pictures.empty() && packet.size < classifier_.shortest_picture_bytes();
    if (facts.is_irregular || is_placeholder || facts.shown_frames() > 1 ||
        ff::av_packet_get_side_data(&packet, AV_PKT_DATA_PALETTE, nullptr) ||
        ff::av_packet_get_side_data(&packet, AV_PKT_DATA_PARAM_CHANGE, nullptr)) {
      return false;
    }
    // From one edit to the next the demuxer jumps to a supposed keyframe, or to the first packet.
    const bool may_be_landing = packet.flags & AV_PKT_FLAG_KEY ||
                                (packet_index > 0 && packet.pos == index_.packets[0].position);
    if (header_.mp4_track && header_.mp4_track->edit_count > 1 &&
        (facts.follows_loss || (may_be_landing && !facts.is_start))) {
      return false;
    }
    if (packet_index == 0) geometry_ = agreed_geometry(header_, facts.width, facts.height);
    note_size(packet_index, facts);
    index_.headers_change |= packet_index > 0 && (facts.changes_headers || is_reconfigured);
    if (facts.is_start || is_reconfigured) note_headers(packet_index);
    if (is_reconfigured && index_.header_sets.empty()) return false;

    clip_finder_.add(packet_index, payload(packet), facts, classifier_);

    const bool is_kept = !(packet.flags & AV_PKT_FLAG_DISCARD);
    if (facts.is_broken) {
      broken_packets_.push_back(packet_index);
      blank_count_ += std::ranges::count(payload(packet), 0) == packet.size;
      index_.damage.push_back({packet_index, may_be_reference(packet)});
      // A reference begins a stretch of its own, and what else is broken is taken to come last.
      const int64_t order = index_.damage.back().is_reference ? INT64_MIN : orders_.highest();
      pictures_.push_back({order, packet_index, packet_index, is_kept, false});
    } else if (facts.is_second_field && !pictures_.empty()) {
      pictures_.back().last_packet_index = packet_index;
    } else if (!facts.pictures.empty()) {
      if (facts.follows_loss) index_.damage.push_back({packet_index, true});
      orders_.add(facts.display_order);
      pictures_.push_back({facts.display_order, packet_index, packet_index,
                           is_kept && facts.shown_frames() == 1, facts.is_start});
      has_start_ |= facts.is_start;
      startable_frame_count_ += has_start_ && pictures_.back().is_shown;
    }
    return true;
  }

  // For the last packet, which is broken.
  bool may_be_reference(const AVPacket& packet) const {
    if (!stores_pts(container_) || packet.pts == AV_NOPTS_VALUE) {
      return !classifier_.notices_loss() || packet.flags & AV_PKT_FLAG_KEY;
    }
    // It may be a keyframe, whose loss goes unnoticed where the counters happen to fit.
    if (packet.pts >= latest_pts_) return true;
    return !classifier_.notices_loss() && !classifier_.reorders_only_non_references();
  }

  bool take_new_extradata(const AVPacket& packet) {
    const ByteView data = new_extradata_of(packet);
    if (data.empty() || std::ranges::equal(data, extradata_)) return false;
    extradata_.assign(data.begin(), data.end());
    classifier_.configure(extradata_);
    return true;
  }

  void note_headers(int32_t packet_index) {
    Bytes data = classifier_.headers();
    if (data.empty() || (!index_.header_sets.empty() && data == index_.header_sets.back().data)) {
      return;
    }
    index_.header_sets.push_back({packet_index, std::move(data)});
  }

  void note_size(int32_t packet_index, const PacketFacts& facts) {
    if (facts.width == 0 || facts.height == 0) return;
    if (sizes_.empty() || sizes_.back().width != facts.width ||
        sizes_.back().height != facts.height) {
      sizes_.push_back({packet_index, facts.width, facts.height});
    }
  }

  // An edit can hide the end of a clip of another size.
  void take_size_of_first_frame() {
    const auto after = std::ranges::upper_bound(sizes_, index_.frames[0].packet_index, {},
                                                &SizeChange::packet_index);
    if (after - sizes_.begin() < 2) return;
    index_.geometry.width = after[-1].width;
    index_.geometry.height = after[-1].height;
  }

  // What cannot be parsed of a truncated file's last packet is not there; the rest is damaged.
  void end_in_partial_packet() {
    const int32_t last = last_packet_index();
    if (index_.damage.empty() || index_.damage.back().packet_index != last) {
      index_.damage.push_back({last, true});
    } else if (!broken_packets_.empty() && broken_packets_.back() == last) {
      pictures_.back().is_shown = false;
      broken_packets_.pop_back();
    }
  }

  // The bitstream's order is what the decoder follows, but damage can upset it. Returns the packets
  // whose place is a guess.
  std::vector<int32_t> put_in_display_order() {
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

  void sort_by_pts() {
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
  int reorder_depth() const {
    std::vector<FrameEntry> all;
    for (const Picture& picture : pictures_) all.push_back({0, picture.packet_index});
    return measure_reordering(all);
  }

  // Each decoder has its own rules for a stream that begins mid-GOP, so it is asked.
  Geometry hide_undecodable_head() {
    const Owned<AVFrame> first = decode_first_frame(container_, header_, index_);
    const auto found = std::ranges::find(pictures_, first->pts, &Picture::packet_index);
    for (auto picture = pictures_.begin(); found != pictures_.end() && picture != found;
         ++picture) {
      picture->is_shown = false;
      index_.stray_packet_count =
          std::max(index_.stray_packet_count, picture->last_packet_index + 1);
    }
    std::erase_if(index_.damage, [&](const DamagedPacket& packet) {
      return packet.packet_index <= first->pts && packet.packet_index < index_.stray_packet_count;
    });
    return geometry_of(*first);
  }

  Container& container_;
  const StreamHeader& header_;
  Classifier& classifier_;
  ClipFinder clip_finder_;
  Bytes extradata_;
  VideoIndex index_;
  std::vector<PacketTimes> times_;
  std::vector<PacketRole> roles_;
  std::vector<Picture> pictures_;
  std::optional<Geometry> geometry_;
  std::vector<SizeChange> sizes_;
  std::vector<int32_t> broken_packets_;
  int64_t blank_count_ = 0;  // of those, the ones that are all zeros, and so surely damaged
  bool has_start_ = false;
  size_t startable_frame_count_ = 0;  // those from the first start on
  OrderHistory orders_;
  int64_t latest_pts_ = AV_NOPTS_VALUE;  // of the references since the last start
};

}  // namespace

std::optional<VideoIndex> index_from_scan(Container& container, const StreamHeader& header,
                                          size_t most_frames) {
  const std::unique_ptr<Classifier> classifier = classifier_for(header);
  if (!classifier) return std::nullopt;
  Scan scan(container, header, *classifier);
  if (!scan.read_packets(most_frames)) return std::nullopt;
  return scan.finish();
}

}  // namespace avdec
