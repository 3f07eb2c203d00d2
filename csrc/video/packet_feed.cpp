#include "video/packet_feed.h"

#include <algorithm>

#include "index/classifier_for.h"

namespace avdec {
namespace {

// Pruning looks ahead this far; at the end of a window it has to keep all references.
constexpr size_t kMostWindowPackets = 512;
constexpr int64_t kMostWindowBytes = 4 << 20;

}  // namespace

PacketFeed::PacketFeed(Container& container, const StreamHeader& header, const VideoIndex& index)
    : input_(container.input()),
      header_(header),
      index_(index),
      reader_(container, header.stream_index, index),
      heads_(input_, index),
      sequence_key_(index.sequence_key) {}

void PacketFeed::start_at(int32_t packet_index) {
  input_.stats().seeks += packet_index != next_packet_index_;
  start_packet_index_ = next_packet_index_ = packet_index;
  if (index_.tier != IndexTier::kDecode) classifier_ = classifier_for(header_);
  if (index_.tier == IndexTier::kTable) table_check_.emplace(index_);
}

std::vector<InspectedPacket> PacketFeed::read(int32_t last_packet_index,
                                              const std::function<bool(int32_t)>& is_wanted) {
  std::vector<InspectedPacket> window;
  for (int64_t bytes = 0; next_packet_index_ <= last_packet_index && bytes < kMostWindowBytes &&
                          window.size() < kMostWindowPackets;) {
    InspectedPacket& item = window.emplace_back(read_next());
    item.is_wanted = is_wanted(index_.frame_of_packet[item.packet_index]);
    bytes += item.packet->size;
  }
  return window;
}

void PacketFeed::check_ahead(int32_t last_packet_index) {
  for (int32_t i = next_packet_index_; i <= last_packet_index; ++i) {
    if (!table_check_->agrees(i, classifier_->inspect(heads_.skim(i, *classifier_)))) {
      throw IndexContradicted(concatenate("packet ", i, " does not match the sample table"));
    }
  }
}

InspectedPacket PacketFeed::read_next() {
  const int32_t packet_index = next_packet_index_++;
  InspectedPacket item{packet_index, reader_.read(packet_index), {}, false, false};
  if (const HeaderSet* set = index_.headers_for(packet_index);
      set && (set->packet_index == packet_index || packet_index == start_packet_index_)) {
    item.packet = make_packet({set->data, payload(*item.packet)});
  }
  if (!classifier_) return item;
  item.facts = classifier_->inspect(payload(*item.packet));
  item.shows_frame = item.facts.shown_frames() > 0 && !item.facts.is_second_field;
  input_.limits().check_pixels(item.facts.width, item.facts.height);
  if (!agrees_with_index(item)) {
    throw IndexContradicted(concatenate("packet ", packet_index, " does not match the index"));
  }
  if (packet_index == start_packet_index_) {
    start_display_order_ = item.facts.is_start ? item.facts.display_order : INT64_MIN;
  }
  return item;
}

bool PacketFeed::agrees_with_index(const InspectedPacket& item) {
  if (is_of_unknown_clip(item.facts)) return false;
  if (table_check_) return table_check_->agrees(item.packet_index, item.facts);
  return !item.facts.is_broken || item.packet_index < index_.stray_packet_count ||
         std::ranges::binary_search(index_.damage, item.packet_index, {},
                                    &DamagedPacket::packet_index);
}

bool PacketFeed::is_of_unknown_clip(const PacketFacts& facts) {
  if (!index_.clips.empty() || facts.sequence_key == 0) return false;
  if (sequence_key_ == 0) sequence_key_ = facts.sequence_key;
  return facts.sequence_key != sequence_key_;
}

bool PacketFeed::may_fail(const InspectedPacket& item) const {
  const bool is_stray = item.packet_index < index_.stray_packet_count &&
                        index_.frame_of_packet[item.packet_index] < 0;
  return item.facts.pictures.empty() || is_stray || item.facts.display_order < start_display_order_;
}

}  // namespace avdec
