#include "index/join_check.h"

#include <algorithm>

#include "index/classifier_for.h"
#include "index/table_check.h"

namespace avdec {
namespace {

// Up to either size, every packet gets a glance.
constexpr size_t kSmallTrackPackets = 1024;
constexpr int64_t kSmallFileBytes = 4 << 20;
// Up to this length, a glance at each packet of a GOP costs less than counting its pictures.
constexpr int32_t kShortGopPackets = 3;
// A sequence header and metadata, with no frame.
constexpr int32_t kLongestNoteBytes = 96;
// Up to either size, the check takes a remote file about ten requests at most.
constexpr size_t kMostRemoteKeyframes = 4;
constexpr int64_t kSmallRemoteFileBytes = 1 << 20;

bool is_small(const Input& input, const VideoIndex& index) {
  if (input.may_be_remote()) return input.size() <= kSmallRemoteFileBytes;
  return index.packets.size() <= kSmallTrackPackets || input.size() <= kSmallFileBytes;
}

// Looks at a GOP's keyframe and at its last picture, whose order count tells how many lie between.
// Anything unexpected has the GOP inspected packet by packet, and only that can fail it.
class KeyframeCheck {
 public:
  KeyframeCheck(Input& input, const StreamHeader& header, const VideoIndex& index)
      : header_(header),
        index_(index),
        is_small_(is_small(input, index)),
        heads_(input, index),
        classifier_(classifier_for(header)),
        order_step_(header.codec->codec_id == AV_CODEC_ID_H264 ? 2 : 1) {}

  bool agrees() {
    const auto packet_count = static_cast<int32_t>(index_.packets.size());
    // The first packet goes first, so that no later one passes for it.
    classifier_->inspect(heads_.skim(0, *classifier_));
    std::optional<Mark> key = mark_keyframe(0);
    for (size_t i = 0; i < index_.starts.size(); ++i) {
      const bool is_last = i + 1 == index_.starts.size();
      const int32_t first = index_.starts[i].packet_index;
      const int32_t end = is_last ? packet_count : index_.starts[i + 1].packet_index;
      bool is_plain = key && holds_its_pictures(*key, end);
      const std::optional<Mark> next = is_last ? std::nullopt : mark_keyframe(end);
      is_plain &= is_last || (next && (next->is_idr || (key && is_in_step(*key, *next))));
      if (!is_plain && !agrees_in_full(first, end)) return false;
      key = next;
    }
    return true;
  }

 private:
  // A picture, with what is known of its place in the order.
  struct Mark {
    int32_t packet_index;
    int64_t order = 0;
    int64_t order_period = 0;
    bool is_idr = true;
    bool is_start = true;
  };

  // Nothing unless the packet is one more picture of the same clip.
  std::optional<Mark> mark(int32_t packet_index) {
    classifier_->pass_over();
    const PacketFacts facts = classifier_->inspect(heads_.skim(packet_index, *classifier_));
    if (!holds_one_plain_frame(facts) || facts.sequence_key != index_.sequence_key) {
      return std::nullopt;
    }
    return Mark{packet_index, facts.display_order, facts.order_period, facts.restarts_order,
                facts.is_start};
  }

  std::optional<Mark> mark_keyframe(int32_t packet_index) {
    if (heads_.glance(packet_index, *classifier_) == Glance::kIdrPicture) return Mark{packet_index};
    const std::optional<Mark> key = mark(packet_index);
    return key && key->is_start ? key : std::nullopt;
  }

  bool holds_its_pictures(const Mark& key, int32_t end) {
    if (!is_small_ && end - key.packet_index > kShortGopPackets) {
      const std::optional<Mark> last = mark(end - 1);
      return last && is_in_step(key, *last);
    }
    for (int32_t i = key.packet_index + 1; i < end; ++i) {
      if (i == end - 1 && !is_small_) heads_.read_through(i);
      if (heads_.glance(i, *classifier_) == Glance::kUnclear && !mark(i)) return false;
    }
    return true;
  }

  // Nothing if an edit hides either.
  std::optional<int64_t> frames_between(int32_t packet_index, int32_t later_packet_index) const {
    const int32_t from = index_.frame_of_packet[packet_index];
    const int32_t to = index_.frame_of_packet[later_packet_index];
    return from < 0 || to < 0 ? std::nullopt : std::optional(to - from);
  }

  bool is_in_step(const Mark& key, const Mark& later) const {
    const std::optional<int64_t> frames = frames_between(key.packet_index, later.packet_index);
    return frames && later.order_period > 0 &&
           (later.order - key.order - order_step_ * *frames) % later.order_period == 0;
  }

  // Goes on past the next keyframe's leading pictures, which show whether it was spliced on.
  bool agrees_in_full(int32_t first, int32_t end) {
    const std::unique_ptr<Classifier> classifier = classifier_for(header_);
    TableCheck check(index_);
    int64_t first_order = 0, next_order = 0;
    for (int32_t i = first; i < std::ssize(index_.packets); ++i) {
      const PacketFacts facts = classifier->inspect(heads_.skim(i, *classifier));
      if (!check.agrees(i, facts) || facts.sequence_key != index_.sequence_key) return false;
      if (i == first) first_order = facts.display_order;
      if (i == end) next_order = facts.display_order;
      if (i == end - 1) learn_step(frames_between(first, i), facts.display_order - first_order);
      if (i > end && facts.display_order > next_order) break;
    }
    return true;
  }

  void learn_step(std::optional<int64_t> frames, int64_t orders) {
    if (frames > 0 && orders > 0 && orders <= INT16_MAX && orders % *frames == 0) {
      order_step_ = orders / *frames;
    }
  }

  const StreamHeader& header_;
  const VideoIndex& index_;
  bool is_small_;
  PacketHeads heads_;
  std::unique_ptr<Classifier> classifier_;
  int64_t order_step_;  // from one frame to the next
};

// Of a large file, only the short samples just before keyframes are looked at. Where there are
// very many, they are the frames of a still scene.
bool samples_show_frames(Input& input, const StreamHeader& header, const VideoIndex& index) {
  const std::unique_ptr<Classifier> classifier = classifier_for(header);
  PacketHeads heads(input, index);
  classifier->inspect(heads.skim(0, *classifier));  // for the sequence header
  const bool sees_all = is_small(input, index);
  size_t look_count = 0;
  for (size_t gop = 0; gop < index.starts.size(); ++gop) {
    const int32_t key = index.starts[gop].packet_index;
    const int64_t end = gop + 1 < index.starts.size() ? index.starts[gop + 1].packet_index
                                                      : std::ssize(index.packets);
    for (auto i = static_cast<int32_t>(end - 1); i > key && (sees_all || i == end - 1); --i) {
      if (!sees_all &&
          (index.packets[i].size > kLongestNoteBytes || ++look_count > kSmallTrackPackets))
        continue;
      if (heads.glance(i, *classifier) != Glance::kUnclear) continue;
      if (classifier->inspect(heads.skim(i, *classifier)).shown_frames() != 1) return false;
    }
  }
  return true;
}

bool has_parameter_sets(const StreamHeader& header) {
  return header.codec->codec_id == AV_CODEC_ID_H264 || header.codec->codec_id == AV_CODEC_ID_HEVC;
}

}  // namespace

bool awaits_join_check(const Input& input, const StreamHeader& header, const VideoIndex& index) {
  if (index.tier != IndexTier::kTable || index.has_checked_joins) return false;
  if (has_parameter_sets(header)) {
    return !input.may_be_remote() || is_small(input, index) ||
           index.starts.size() <= kMostRemoteKeyframes;
  }
  const AVCodecID codec = header.codec->codec_id;
  return (codec == AV_CODEC_ID_AV1 || codec == AV_CODEC_ID_VP9) &&
         (!input.may_be_remote() || is_small(input, index));
}

bool has_no_joins(Input& input, const StreamHeader& header, const VideoIndex& index) {
  return has_parameter_sets(header) ? KeyframeCheck(input, header, index).agrees()
                                    : samples_show_frames(input, header, index);
}

}  // namespace avdec
