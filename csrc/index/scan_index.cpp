// An index from the headers of every packet.
#include <algorithm>
#include <utility>

#include "index/builders.h"
#include "index/clock.h"
#include "index/first_frame.h"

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

class Scan {
 public:
  Scan(Container& container, const StreamHeader& header, Classifier& classifier)
      : container_(container), header_(header), classifier_(classifier) {
    index_.tier = IndexTier::kScan;
    const ByteView extradata = extradata_of(*header.codec);
    extradata_.assign(extradata.begin(), extradata.end());
  }

  bool read_packets() {
    const std::unique_ptr<Demuxer> demuxer = container_.borrow_demuxer(header_.stream_index);
    const Owned<AVPacket> packet = make_packet();
    bool is_cut_short = false;
    while (demuxer->read(*packet)) {
      container_.input().limits().check_index_entries(std::ssize(index_.packets) + 1);
      if (!add(*packet)) return false;
      // In MPEG-TS the flag marks any break in the count of packets, as where files were joined.
      is_cut_short = packet->flags & AV_PKT_FLAG_CORRUPT && container_.format() != "mpegts";
    }
    if (pictures_.empty()) return false;
    if (is_cut_short) end_in_partial_packet();
    // With so little understood, the stream is more likely unusual than damaged.
    return broken_count_ * 2 < std::ssize(pictures_);
  }

  VideoIndex finish() {
    put_in_display_order();
    measure_reordering();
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
    index_.link_packets();
    std::ranges::sort(starts, {}, &StartPoint::packet_index);
    for (const StartPoint& start : starts) {
      index_.add_start(start.packet_index, start.first_frame_index);
    }
    set_clock(index_, times_, container_, header_);
    return std::move(index_);
  }

 private:
  bool add(const AVPacket& packet) {
    const auto packet_index = static_cast<int32_t>(index_.packets.size());
    index_.packets.push_back(record_of(packet));
    times_.emplace_back(packet);
    const bool is_reconfigured = take_new_extradata(packet);
    const PacketFacts facts = classifier_.inspect(payload(packet));
    container_.input().limits().check_pixels(facts.width, facts.height);
    if (facts.is_irregular || facts.shown_frames() > 1 ||
        ff::av_packet_get_side_data(&packet, AV_PKT_DATA_PALETTE, nullptr) ||
        ff::av_packet_get_side_data(&packet, AV_PKT_DATA_PARAM_CHANGE, nullptr)) {
      return false;
    }
    if (packet_index == 0) geometry_ = agreed_geometry(header_, facts.width, facts.height);
    index_.headers_change |= packet_index > 0 && (facts.changes_headers || is_reconfigured);
    if (facts.is_start || is_reconfigured) note_headers(packet_index);
    if (is_reconfigured && index_.header_sets.empty()) return false;

    const bool is_kept = !(packet.flags & AV_PKT_FLAG_DISCARD);
    if (facts.is_broken) {
      ++broken_count_;
      const bool is_reference = !classifier_.notices_loss() || packet.flags & AV_PKT_FLAG_KEY;
      index_.damage.push_back({packet_index, is_reference});
      const int64_t order = pictures_.empty() ? INT64_MIN : pictures_.back().display_order;
      pictures_.push_back({order, packet_index, packet_index, is_kept, false});
    } else if (facts.is_second_field && !pictures_.empty()) {
      pictures_.back().last_packet_index = packet_index;
    } else if (!facts.pictures.empty()) {
      if (facts.follows_loss) index_.damage.push_back({packet_index, true});
      pictures_.push_back({facts.display_order, packet_index, packet_index,
                           is_kept && facts.shown_frames() == 1, facts.is_start});
    }
    return true;
  }

  bool take_new_extradata(const AVPacket& packet) {
    size_t size = 0;
    const uint8_t* data = ff::av_packet_get_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
    if (!data || std::ranges::equal(ByteView(data, size), extradata_)) return false;
    extradata_.assign(data, data + size);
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

  // What cannot be parsed of a truncated file's last packet is not there; the rest is damaged.
  void end_in_partial_packet() {
    const auto last = static_cast<int32_t>(index_.packets.size() - 1);
    if (index_.damage.empty() || index_.damage.back().packet_index != last) {
      index_.damage.push_back({last, true});
    } else if (pictures_.back().packet_index == last) {
      pictures_.back().is_shown = false;
      broken_count_ -= broken_count_ > 0;
    }
  }

  // The bitstream's order is what the decoder follows, but it has no place for a broken packet.
  void put_in_display_order() {
    const auto pts = [&](const Picture& picture) { return times_[picture.packet_index].pts; };
    if (index_.damage.empty() || !stores_pts(container_) ||
        std::ranges::count(pictures_, AV_NOPTS_VALUE, pts) > 0) {
      std::ranges::stable_sort(pictures_, {}, &Picture::display_order);
      return;
    }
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

  // The most pictures that are decoded before one and shown after it.
  void measure_reordering() {
    constexpr size_t kHorizon = 64;
    for (size_t i = 0; i < pictures_.size(); ++i) {
      int depth = 0;
      for (size_t later = i + 1; later < std::min(i + kHorizon, pictures_.size()); ++later) {
        depth += pictures_[later].packet_index < pictures_[i].packet_index;
      }
      index_.reorder_depth = std::clamp(depth, index_.reorder_depth, kDeepestReordering);
    }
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
  Bytes extradata_;
  VideoIndex index_;
  std::vector<PacketTimes> times_;
  std::vector<Picture> pictures_;
  std::optional<Geometry> geometry_;
  int64_t broken_count_ = 0;
};

}  // namespace

std::optional<VideoIndex> index_from_scan(Container& container, const StreamHeader& header) {
  const std::unique_ptr<Classifier> classifier = classifier_for(header);
  if (!classifier) return std::nullopt;
  Scan scan(container, header, *classifier);
  if (!scan.read_packets()) return std::nullopt;
  return scan.finish();
}

}  // namespace avdec
