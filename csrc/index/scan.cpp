// What a Scan notes of each packet.
#include "index/scan.h"

#include <algorithm>

#include "index/cut_picture.h"
#include "index/first_frame.h"
#include "index/fragment_loss.h"

namespace avdec {

Scan::Scan(Container& container, const StreamHeader& header, std::unique_ptr<Classifier> classifier)
    : container_(container),
      header_(header),
      classifier_(std::move(classifier)),
      clip_finder_(container, header) {
  index_.tier = IndexTier::kScan;
  const ByteView extradata = extradata_of(*header.codec);
  extradata_.assign(extradata.begin(), extradata.end());
}

void Scan::expect(size_t packet_count) {
  index_.packets.reserve(packet_count);
  times_.reserve(packet_count);
  pictures_.reserve(packet_count);
}

bool Scan::add(const AVPacket& packet, const std::function<void()>& read_rest) {
  container_.input().limits().check_index_entries(std::ssize(index_.packets) + 1);
  const auto packet_index = static_cast<int32_t>(index_.packets.size());
  index_.packets.push_back(record_of(packet));
  times_.emplace_back(packet);
  if (packet.flags & AV_PKT_FLAG_CORRUPT) flagged_packets_.push_back(packet_index);
  const bool is_reconfigured = take_new_extradata(packet);
  const PacketFacts facts =
      is_undecodable(packet) ? broken_packet() : classifier_->inspect(payload(packet));
  if (facts.is_reference()) {
    latest_pts_ = facts.is_start ? packet.pts : std::max(latest_pts_, packet.pts);
  }
  roles_.push_back({facts.is_start, facts.is_reference()});
  container_.input().limits().check_pixels(facts.width, facts.height);
  const bool is_placeholder =
      !facts.pictures.empty() && packet.size < classifier_->shortest_picture_bytes();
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

  const auto whole_payload = [&] {
    read_rest();
    return payload(packet);
  };
  clip_finder_.add(packet_index, whole_payload, facts, *classifier_);

  const bool is_kept = !(packet.flags & AV_PKT_FLAG_DISCARD);
  if (facts.is_broken) {
    broken_packets_.push_back(packet_index);
    blank_count_ += std::ranges::count(whole_payload(), 0) == packet.size;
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
bool Scan::may_be_reference(const AVPacket& packet) const {
  if (!stores_pts(container_) || packet.pts == AV_NOPTS_VALUE) {
    return !classifier_->notices_loss() || packet.flags & AV_PKT_FLAG_KEY;
  }
  // It may be a keyframe, whose loss goes unnoticed where the counters happen to fit.
  if (packet.pts >= latest_pts_) return true;
  return !classifier_->notices_loss() && !classifier_->reorders_only_non_references();
}

bool Scan::take_new_extradata(const AVPacket& packet) {
  const ByteView data = new_extradata_of(packet);
  if (data.empty() || std::ranges::equal(data, extradata_)) return false;
  extradata_.assign(data.begin(), data.end());
  classifier_->configure(extradata_);
  return true;
}

void Scan::note_headers(int32_t packet_index) {
  Bytes data = classifier_->headers();
  if (data.empty() || (!index_.header_sets.empty() && data == index_.header_sets.back().data)) {
    return;
  }
  index_.header_sets.push_back({packet_index, std::move(data)});
}

void Scan::note_size(int32_t packet_index, const PacketFacts& facts) {
  if (facts.width == 0 || facts.height == 0) return;
  if (sizes_.empty() || sizes_.back().width != facts.width ||
      sizes_.back().height != facts.height) {
    sizes_.push_back({packet_index, facts.width, facts.height});
  }
}

void Scan::note_end(const AVPacket& last_packet) {
  if (pictures_.empty()) return;
  if (container_.format() == "mpegts") {
    for (const DamagedPacket& damaged : find_transport_losses(container_.input(), index_.packets,
                                                              times_, roles_, flagged_packets_)) {
      index_.add_damage(damaged);
    }
  } else if (!flagged_packets_.empty() && flagged_packets_.back() == last_packet_index()) {
    end_in_partial_packet();
  }
  if (is_cut_short(container_, header_, *classifier_, last_packet)) {
    index_.add_damage({last_packet_index(), true});
  }
  for (const DamagedPacket& damaged :
       find_fragment_losses(container_.layout().losses(), index_.packets, roles_)) {
    index_.add_damage(damaged);
  }
}

// What cannot be parsed of a truncated file's last packet is not there; the rest is damaged.
void Scan::end_in_partial_packet() {
  const int32_t last = last_packet_index();
  if (index_.damage.empty() || index_.damage.back().packet_index != last) {
    index_.damage.push_back({last, true});
  } else if (!broken_packets_.empty() && broken_packets_.back() == last) {
    pictures_.back().is_shown = false;
    broken_packets_.pop_back();
  }
}

}  // namespace avdec
