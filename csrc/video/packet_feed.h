// The packets of a run: read, inspected, checked against the index and pruned.
#pragma once

#include <functional>

#include "index/packet_reader.h"
#include "index/table_check.h"
#include "video/pruning.h"

namespace avdec {

class PacketFeed {
 public:
  PacketFeed(Container& container, const StreamHeader& header, const VideoIndex& index);

  int32_t next_packet_index() const { return next_packet_index_; }

  // Null where packets are not inspected, and so none is left out.
  const Classifier* classifier() const { return classifier_.get(); }

  void start_at(int32_t packet_index);

  // Reads up to `last_packet_index`, or as far as is worth holding in memory.
  // Throws IndexContradicted.
  std::vector<InspectedPacket> read(int32_t last_packet_index,
                                    const std::function<bool(int32_t frame_index)>& is_wanted);

  // Compares the packets up to this one with the sample table. Only start_at() may follow.
  // Throws IndexContradicted.
  void check_ahead(int32_t last_packet_index);

  // Whether the packet may fail without harm: it holds no picture, or one whose references lie
  // before the start.
  bool may_fail(const InspectedPacket& item) const;

 private:
  InspectedPacket read_next();
  bool agrees_with_index(const InspectedPacket& item);
  bool is_of_unknown_clip(const PacketFacts& facts);

  Input& input_;
  const StreamHeader& header_;
  const VideoIndex& index_;
  PacketReader reader_;
  PacketHeads heads_;
  std::unique_ptr<Classifier> classifier_;
  std::optional<TableCheck> table_check_;
  uint64_t sequence_key_;  // of every picture, unless the index has clips; zero until known
  int32_t start_packet_index_ = 0;
  int64_t start_display_order_ = 0;
  int32_t next_packet_index_ = 0;
};

}  // namespace avdec
