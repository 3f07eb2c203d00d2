// A sample table is only the muxer's claim. These compare it with the packets themselves.
#pragma once

#include "bitstream/classifier.h"
#include "index/video_index.h"

namespace avdec {

// Follows consecutive packets from a start point.
class TableCheck {
 public:
  explicit TableCheck(const VideoIndex& index) : index_(index) {}

  bool agrees(int32_t packet_index, const PacketFacts& facts);

 private:
  const VideoIndex& index_;
  int32_t last_frame_index_ = -1;
  int64_t last_display_order_ = 0;
};

// A jump passes over packets unread. If one of them replaced a parameter set, the frames after it
// would come out wrong, so the keyframes, where encoders put new sets, are looked at.
class PassedHeadersCheck {
 public:
  PassedHeadersCheck(Container& container, const StreamHeader& header, const VideoIndex& index);

  // Throws IndexContradicted.
  void check_before(int32_t packet_index);

 private:
  Input& input_;
  const StreamHeader& header_;
  const VideoIndex& index_;
  std::vector<bool> is_checked_;  // for each start point
};

}  // namespace avdec
