// Makes an index of the headers of a stream's packets.
#pragma once

#include "bitstream/order_history.h"
#include "index/clip_finder.h"
#include "index/clock.h"
#include "index/transport_loss.h"

namespace avdec {

class Scan {
 public:
  Scan(Container& container, const StreamHeader& header, std::unique_ptr<Classifier> classifier);

  const Classifier& classifier() const { return *classifier_; }

  // Those from the first start on.
  size_t startable_frame_count() const { return startable_frame_count_; }

  // Spares growing the tables step by step.
  void expect(size_t packet_count);

  // For each packet in decode order. One that was only skimmed is made whole by `read_rest`.
  // Returns false where only decoding can tell the frames.
  bool add(const AVPacket& packet, const std::function<void()>& read_rest);

  // If the end of the file was reached.
  void note_end(const AVPacket& last_packet);

  // Nothing where only decoding can tell the frames.
  std::optional<VideoIndex> finish();

 private:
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

  int32_t last_packet_index() const { return static_cast<int32_t>(index_.packets.size() - 1); }
  bool may_be_reference(const AVPacket& packet) const;
  bool take_new_extradata(const AVPacket& packet);
  void note_headers(int32_t packet_index);
  void note_size(int32_t packet_index, const PacketFacts& facts);
  void end_in_partial_packet();

  bool is_understood() const;
  void take_size_of_first_frame();
  std::vector<int32_t> put_in_display_order();
  void sort_by_pts();
  bool begins_timeline(std::span<const Picture> timeline, const Picture& picture) const;
  int reorder_depth() const;
  Geometry hide_undecodable_head();

  Container& container_;
  const StreamHeader& header_;
  std::unique_ptr<Classifier> classifier_;
  ClipFinder clip_finder_;
  Bytes extradata_;
  VideoIndex index_;
  std::vector<PacketTimes> times_;
  std::vector<PacketRole> roles_;
  std::vector<Picture> pictures_;
  std::optional<Geometry> geometry_;
  std::vector<SizeChange> sizes_;
  std::vector<int32_t> flagged_packets_;  // as corrupt, by the demuxer
  std::vector<int32_t> broken_packets_;
  int64_t blank_count_ = 0;  // of those, the ones that are all zeros, and so surely damaged
  bool has_start_ = false;
  size_t startable_frame_count_ = 0;
  OrderHistory orders_;
  int64_t latest_pts_ = AV_NOPTS_VALUE;  // of the references since the last start
};

}  // namespace avdec
