#include "index/table_check.h"

#include <algorithm>

#include "index/builders.h"

namespace avdec {
namespace {

// Each costs a read, which on a cold disk is a seek.
constexpr ptrdiff_t kMostPassedStarts = 64;
constexpr size_t kParameterSetBytes = 512;

}  // namespace

bool TableCheck::agrees(int32_t packet_index, const PacketFacts& facts) {
  if (facts.is_broken || facts.is_irregular || facts.follows_loss || facts.is_second_field ||
      facts.changes_headers || facts.shown_frames() != 1) {
    return false;
  }
  const bool is_listed_as_start =
      std::ranges::binary_search(index_.starts, packet_index, {}, &StartPoint::packet_index);
  if (is_listed_as_start && !facts.is_start) return false;
  const int32_t frame_index = index_.frame_of_packet[packet_index];
  if (frame_index < 0) return true;
  const bool is_in_order =
      last_frame_index_ < 0 ||
      (frame_index > last_frame_index_) == (facts.display_order >= last_display_order_);
  last_frame_index_ = frame_index;
  last_display_order_ = facts.display_order;
  return is_in_order;
}

PassedHeadersCheck::PassedHeadersCheck(Container& container, const StreamHeader& header,
                                       const VideoIndex& index)
    : input_(container.input()), header_(header), index_(index) {
  const AVCodecID codec = header.codec->codec_id;
  if (index.tier == IndexTier::kTable && input_.is_local() &&
      (codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC)) {
    is_checked_.resize(index.starts.size());
  }
}

void PassedHeadersCheck::check_before(int32_t packet_index) {
  if (is_checked_.empty()) return;
  const ptrdiff_t end =
      std::ranges::lower_bound(index_.starts, packet_index, {}, &StartPoint::packet_index) -
      index_.starts.begin();
  std::unique_ptr<Classifier> classifier;
  for (ptrdiff_t i = std::max<ptrdiff_t>(1, end - kMostPassedStarts); i < end; ++i) {
    if (is_checked_[i]) continue;
    if (!classifier) classifier = classifier_for(header_);
    const PacketRecord& record = index_.packets[index_.starts[i].packet_index];
    const size_t size = std::min<size_t>(record.size, kParameterSetBytes);
    if (classifier->inspect(input_.read(record.position, size)).changes_headers) {
      throw IndexContradicted("a keyframe brings new parameter sets");
    }
    is_checked_[i] = true;
  }
}

}  // namespace avdec
