// A sample table is only the muxer's claim. These compare it with the packets themselves.
#pragma once

#include <array>

#include "bitstream/classifier.h"
#include "index/packet_skimmer.h"
#include "index/video_index.h"

namespace avdec {

// What a table takes each of its samples for.
bool holds_one_plain_frame(const PacketFacts& facts);

// Follows consecutive packets from a start point.
class TableCheck {
 public:
  explicit TableCheck(const VideoIndex& index) : index_(index) {}

  bool agrees(int32_t packet_index, const PacketFacts& facts);

 private:
  struct Seen {
    int32_t frame_index;
    int64_t display_order;
  };

  const VideoIndex& index_;
  // A frame in the wrong place is out of order with one of the next few.
  std::array<Seen, 2 * kDeepestReordering> recent_;
  size_t seen_count_ = 0;
};

// Reads only the headers of the packets that a sample table lists.
class PacketHeads {
 public:
  PacketHeads(Input& input, const VideoIndex& index);

  // The view is of the packet's size, and lasts until the next call.
  ByteView skim(int32_t packet_index, const Classifier& classifier);
  Glance glance(int32_t packet_index, const Classifier& classifier);

  // Where the packet is short, one read then serves both it and a glance at the next.
  void read_through(int32_t packet_index);

 private:
  const PacketRecord& record_within_file(int32_t packet_index) const;

  const VideoIndex& index_;
  ReadWindow window_;
  PacketSkimmer skimmer_;
};

// A wrong timestamp moves a frame, and renumbers those that it passes. False where it may have
// passed some whose runs would never meet it.
bool keeps_frames_near(const VideoIndex& index);

// The last packet that the table lists before this frame.
int32_t last_packet_listed_before(const VideoIndex& index, int32_t frame_index);

// The last packet that may truly be shown before this frame, in a stream of that reorder depth.
int32_t last_packet_that_may_precede(const VideoIndex& index, int32_t frame_index, int depth);

}  // namespace avdec
