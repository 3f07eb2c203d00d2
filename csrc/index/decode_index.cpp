// An index from decoding the whole stream: right for any codec, at the price of that decode.
#include <algorithm>
#include <map>

#include "ffmpeg/picture_decoder.h"
#include "index/builders.h"
#include "index/classifier_for.h"
#include "index/clip_finder.h"
#include "index/clock.h"
#include "index/cut_picture.h"
#include "index/first_frame.h"
#include "index/fragment_loss.h"

namespace avdec {
namespace {

struct Output {
  FrameEntry frame;
  uint64_t hash = 0;
  bool is_key = false;
};

class FullDecode {
 public:
  FullDecode(Container& container, const StreamHeader& header, int reorder_depth)
      : container_(container),
        header_(header),
        classifier_(classifier_for(header)),
        clip_finder_(container, header) {
    index_.tier = IndexTier::kDecode;
    index_.reorder_depth = std::clamp(reorder_depth, 0, kDeepestReordering);
  }

  // Returns the reorder depth that the decoder ended with, if it learnt that too late.
  std::optional<int> decode_packets(size_t most_frames) {
    Input& input = container_.input();
    const std::unique_ptr<Demuxer> demuxer = container_.borrow_demuxer(header_.stream_index);
    PictureDecoder decoder(*header_.codec, input.limits(), {.reorder_depth = index_.reorder_depth});
    std::optional<int> first_depth;
    const auto take = [&](Owned<AVFrame> frame) {
      first_depth = first_depth.value_or(decoder.reorder_depth());
      add(*frame);
    };
    std::vector<int32_t> failed_packets;
    Owned<AVPacket> packet = make_packet(), previous = make_packet();
    while (outputs_.size() < most_frames && demuxer->read(*packet)) {
      const auto packet_index = static_cast<int32_t>(index_.packets.size());
      input.limits().check_index_entries(std::max<int64_t>(packet_index + 1, outputs_.size()));
      index_.packets.push_back(record_of(*packet));
      times_.emplace_back(*packet);
      flags_.push_back(packet->flags);
      ++input.stats().packets_decoded;
      const bool may_hold_picture = inspect(packet_index, *packet);
      if (!decoder.decode(*packet, packet_index, take) && may_hold_picture) {
        failed_packets.push_back(packet_index);
      }
      std::swap(packet, previous);
    }
    std::ignore = decoder.drain(take);
    if (outputs_.empty()) throw_no_frames(header_);
    keep_places_for(failed_packets);
    if (classifier_ && most_frames == SIZE_MAX &&
        is_cut_short(container_, header_, *classifier_, *previous)) {
      damage_[static_cast<int32_t>(index_.packets.size() - 1)] = true;
    }
    if (decoder.reorder_depth() <= *first_depth) return std::nullopt;
    return decoder.reorder_depth();
  }

  VideoIndex finish() {
    for (const Output& output : outputs_) {
      index_.frames.push_back(output.frame);
      index_.frame_hashes.push_back(output.hash);
    }
    index_.clips = clip_finder_.clips();
    index_.link_packets();
    index_.add_start(0, 0);
    for (int32_t i = 0; i < std::ssize(outputs_); ++i) {
      if (outputs_[i].is_key) index_.add_start(outputs_[i].frame.packet_index, i);
    }
    for (const auto& [packet_index, is_reference] : damage_) {
      index_.damage.push_back({packet_index, is_reference});
    }
    add_losses();
    if (!kept_places_.empty() && !pts_tell_order(times_, container_)) {
      const int depth = measure_reordering(index_.frames);
      for (const int32_t packet_index : kept_places_)
        index_.doubt_neighbours_of(packet_index, depth);
    }
    set_clock(index_, times_, container_, header_);
    return std::move(index_);
  }

 private:
  // Returns false for a packet that holds no picture, which some decoders reject though it is
  // sound.
  bool inspect(int32_t packet_index, const AVPacket& packet) {
    const bool is_placeholder = packet.size <= kLongestPlaceholderBytes;
    if (is_undecodable(packet)) return true;
    if (!classifier_) return !is_placeholder;
    if (const ByteView data = new_extradata_of(packet); !data.empty()) classifier_->configure(data);
    const PacketFacts facts = classifier_->inspect(payload(packet));
    clip_finder_.add(packet_index, [&] { return payload(packet); }, facts, *classifier_);
    return !is_placeholder && (facts.is_broken || !facts.pictures.empty());
  }

  void add(const AVFrame& frame) {
    const auto packet_index = static_cast<int32_t>(frame.pts);
    if (is_concealed(frame)) damage_[packet_index] |= frame.pict_type != AV_PICTURE_TYPE_B;
    if (!std::exchange(has_frame_, true) && is_painted_over_gray(header_, frame)) {
      begins_in_gray_ = damage_[0] = damage_[packet_index] = true;
    }
    if (flags_[packet_index] & AV_PKT_FLAG_DISCARD) return;
    if (outputs_.empty()) index_.geometry = geometry_of(frame);
    // Some decoders do not tell. A false start costs only time, since the hashes betray it.
    const bool may_be_intra = frame.flags & AV_FRAME_FLAG_KEY ||
                              frame.pict_type == AV_PICTURE_TYPE_I ||
                              frame.pict_type == AV_PICTURE_TYPE_NONE;
    const bool ends_gray = begins_in_gray_ && frame.pict_type == AV_PICTURE_TYPE_I;
    outputs_.push_back({{0, packet_index, static_cast<int32_t>(index_.packets.size() - 1)},
                        hash_pixels(frame),
                        ends_gray || (may_be_intra && flags_[packet_index] & AV_PKT_FLAG_KEY)});
  }

  // A damaged frame keeps its index, so one is put in where a packet failed and gave none.
  void keep_places_for(std::vector<int32_t> failed_packets) {
    for (auto last = failed_packets.begin(); last != failed_packets.end(); ++last) {
      for (auto at = last; at != failed_packets.begin() && is_shown_before(*at, at[-1]); --at) {
        std::swap(*at, at[-1]);
      }
    }
    std::vector<bool> has_frame(index_.packets.size());
    for (const Output& output : outputs_) has_frame[output.frame.packet_index] = true;
    const int32_t first_packet_index = outputs_[0].frame.packet_index;
    const auto last_packet_index = static_cast<int32_t>(index_.packets.size() - 1);
    std::vector<Output> merged;
    auto next = outputs_.begin();
    for (const int32_t packet_index : failed_packets) {
      if (is_shown_before(packet_index, first_packet_index)) continue;
      damage_[packet_index] = true;
      const int flags = flags_[packet_index];
      const bool is_cut_off = packet_index == last_packet_index && flags & AV_PKT_FLAG_CORRUPT;
      if (has_frame[packet_index] || flags & AV_PKT_FLAG_DISCARD || is_cut_off) continue;
      while (next != outputs_.end() && is_shown_before(next->frame.packet_index, packet_index)) {
        merged.push_back(*next++);
      }
      merged.push_back({{0, packet_index, packet_index}});
      kept_places_.push_back(packet_index);
    }
    merged.insert(merged.end(), next, outputs_.end());
    outputs_ = std::move(merged);
  }

  void add_losses() {
    std::vector<PacketRole> roles(flags_.size());
    std::vector<int32_t> flagged;
    for (int32_t i = 0; i < std::ssize(flags_); ++i) {
      roles[i].is_start = flags_[i] & AV_PKT_FLAG_KEY;
      if (flags_[i] & AV_PKT_FLAG_CORRUPT) flagged.push_back(i);
    }
    for (const DamagedPacket& packet :
         container_.format() == "mpegts"
             ? find_transport_losses(container_.input(), index_.packets, times_, roles, flagged)
             : find_fragment_losses(container_.layout().losses(), index_.packets, roles)) {
      index_.add_damage(packet);
    }
  }

  int64_t part_of(int32_t packet_index) const {
    return container_.layout().start_of_part_with(index_.packets[packet_index].position);
  }

  // Timestamps may restart, so they decide only between neighbours.
  bool is_shown_before(int32_t packet_index, int32_t other_packet_index) const {
    const int64_t pts = times_[packet_index].pts, other_pts = times_[other_packet_index].pts;
    const bool are_comparable = stores_pts(container_) && pts != AV_NOPTS_VALUE &&
                                other_pts != AV_NOPTS_VALUE &&
                                std::abs(packet_index - other_packet_index) <= kDeepestReordering &&
                                part_of(packet_index) == part_of(other_packet_index);
    return are_comparable ? pts < other_pts : packet_index < other_packet_index;
  }

  Container& container_;
  const StreamHeader& header_;
  std::unique_ptr<Classifier> classifier_;  // may be null
  ClipFinder clip_finder_;
  VideoIndex index_;
  std::vector<PacketTimes> times_;
  std::vector<int> flags_;
  bool has_frame_ = false;
  bool begins_in_gray_ = false;
  std::vector<Output> outputs_;
  std::vector<int32_t> kept_places_;  // packets that gave no frame, but have an index
  std::map<int32_t, bool> damage_;    // whether each damaged packet is a reference
};

}  // namespace

VideoIndex index_from_decode(Container& container, const StreamHeader& header, size_t most_frames) {
  FullDecode decode(container, header, header.codec->video_delay);
  const std::optional<int> depth = decode.decode_packets(most_frames);
  if (!depth || header.codec->codec_id != AV_CODEC_ID_H264) return decode.finish();
  // H.264 drops the picture that teaches it the depth.
  FullDecode second_decode(container, header, *depth);
  second_decode.decode_packets(most_frames);
  return second_decode.finish();
}

}  // namespace avdec
