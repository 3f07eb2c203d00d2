#include <numeric>

#include "bitstream/classifier.h"
#include "bitstream/hevc_syntax.h"
#include "bitstream/nal_units.h"
#include "bitstream/order_history.h"

namespace avdec {
namespace {

using namespace hevc;

// Counts the pictures that are shown between two keyframes. If some are missing, the second was
// spliced on, and the decoder silently drops those of its leading pictures that lack a reference.
class OpenGopCheck {
 public:
  // For each picture of a sequence. True at the first that follows such leading pictures.
  bool finds_gap(const NalHeader& nal, int64_t order) {
    bool has_gap = false;
    if (!nal.is_leading()) {
      has_gap = is_open_ && previous_key_ && step_ * count_before_key_ < *key_ - *previous_key_;
      is_open_ = false;
    }
    if (key_) step_ = std::gcd(step_, order - *key_);
    if (nal.is_random_access()) {
      previous_key_ = std::exchange(key_, order);
      count_before_key_ = std::exchange(count_after_key_, 0) + 1;
    } else {
      ++(nal.is_leading() ? count_before_key_ : count_after_key_);
      is_open_ |= nal.leans_on_previous_gop();
    }
    return has_gap;
  }

 private:
  std::optional<int64_t> previous_key_, key_;  // their orders
  int64_t step_ = 0;                           // from one order to the next
  int64_t count_before_key_ = 0;               // with the keyframe itself
  int64_t count_after_key_ = 0;
  bool is_open_ = false;
};

class HevcClassifier final : public Classifier {
 public:
  void configure(ByteView extradata) override {
    const auto [framing, units] = parse_extradata(extradata);
    framing_ = framing;
    for (const ByteView unit : units) {
      if (const std::optional<NalHeader> nal = parse_nal_header(unit)) store_if_set(unit, *nal);
    }
    stored_.mark_initial();
  }

  PacketFacts inspect(ByteView packet) override {
    framing_.split_into(packet, nals_);
    PacketFacts facts;
    std::optional<Picture> picture;
    bool has_slices = false, has_any_unit = false, has_orientation = false, must_stay = false;
    uint8_t transfer = 0;
    for (const ByteView unit : nals_.units) {
      const std::optional<NalHeader> nal = parse_nal_header(unit);
      if (!nal) continue;
      has_any_unit = true;
      if (nal->layer > 0) continue;  // the decoder never sees it
      if (nal->is_slice()) {
        has_slices = true;
        if (const std::optional<Picture> next = parse_first_slice(unit, *nal, active_)) {
          facts.is_irregular |= picture.has_value();
          picture = next;
          if (nals_.is_whole) count(*picture, facts);
        }
      } else if (nal->type == kEndOfSequence || nal->type == kEndOfBitstream) {
        sequence_has_ended_ = must_stay = true;
      } else if (nal->type == kPrefixSei) {
        for_each_sei(unit.subspan(2), [&](int type, ByteView message) {
          if (type == kTransferSei && !message.empty()) transfer = message[0];
          facts.is_irregular |= type == kFilmGrainSei;
          has_orientation |= type == kOrientationSei;
        });
      } else if (store_if_set(unit, *nal)) {
        facts.changes_headers = true;
        facts.is_irregular |= has_slices;  // no one state of the headers fits the packet
      }
    }
    facts.is_broken = !nals_.is_whole || !has_any_unit || (has_slices && !picture);
    follows_broken_packet_ |= facts.is_broken;
    if (facts.is_broken || !picture) return facts;

    const bool is_unused = picture->nal.is_unused_in_its_sub_layer() &&
                           picture->nal.temporal_id == picture->sps.highest_temporal_id;
    facts.pictures = {whole_packet(packet, must_stay || !is_unused, picture->is_output)};
    facts.is_start = picture->nal.is_random_access();
    if (facts.is_start) noted_transfer_ = transfer;
    facts.sequence_key = picture->sps.key ^ noted_transfer_;
    if (has_orientation || picture->sps.size.crops_left) return facts;
    facts.width = picture->sps.size.width;
    facts.height = picture->sps.size.height;
    return facts;
  }

  void pass_over() override {
    orders_ = {};
    open_gop_check_ = {};
    start_order_ = INT64_MAX;
  }

  Glance glance(ByteView head, size_t packet_bytes) const override {
    constexpr uint8_t kIsFirstSlice = 0x80, kDropsPriorPictures = 0x40;
    const ByteView unit = framing_.lone_unit(head, packet_bytes);
    const std::optional<NalHeader> nal = unit.size() >= 3 ? parse_nal_header(unit) : std::nullopt;
    if (!nal || nal->layer > 0 || !nal->is_slice() || !(unit[2] & kIsFirstSlice) ||
        may_hide_pictures_) {
      return Glance::kUnclear;
    }
    if (!nal->is_random_access()) return Glance::kOtherPicture;
    return nal->is_idr() && !(unit[2] & kDropsPriorPictures) ? Glance::kIdrPicture
                                                             : Glance::kUnclear;
  }

  void load_headers(ByteView packet, const LoadPart& load) const override {
    const auto is_slice = [](uint8_t first_byte) { return (first_byte >> 1 & 0x3f) < kVps; };
    framing_.load_headers(packet, load, is_slice, kSliceHeaderBytes);
  }

  Bytes headers() const override { return stored_.as_packet(framing_); }

  // Each picture lists its references, and the decoder fails it if one is missing.
  bool notices_loss() const override { return true; }

  // A length, a NAL header, a slice header and some data.
  int shortest_picture_bytes() const override { return framing_.length_bytes + 4; }

  Bytes without_metadata(ByteView packet) const override {
    Bytes rest;
    for (const ByteView unit : framing_.split(packet).units) {
      const std::optional<NalHeader> nal = parse_nal_header(unit);
      if (nal && nal->type <= kEndOfBitstream) framing_.append(rest, unit);
    }
    return rest;
  }

 private:
  // Returns whether a set changed. As in the decoder, a new set voids those that build on the old.
  bool store_if_set(ByteView unit, NalHeader nal) {
    if (nal.layer > 0) return false;
    if (nal.type == kVps && unit.size() > 2) return stored_.put(kVps, unit[2] >> 4, unit);
    if (const std::optional<Sps> sps = nal.type == kSps ? parse_sps(unit) : std::nullopt) {
      active_.sps[sps->id] = sps;
      if (!stored_.put(kSps, sps->id, unit)) return false;
      for (const std::optional<Pps>& pps : active_.pps) {
        if (pps && pps->sps_id == sps->id) stored_.erase(kPps, pps->id);
      }
      return true;
    }
    if (const std::optional<Pps> pps = nal.type == kPps ? parse_pps(unit) : std::nullopt) {
      active_.pps[pps->id] = pps;
      may_hide_pictures_ |= pps->has_output_flag;
      return stored_.put(kPps, pps->id, unit);
    }
    return false;
  }

  // Picture order counts (8.3.1).
  void count(const Picture& picture, PacketFacts& facts) {
    const NalHeader& nal = picture.nal;
    const bool is_splice =
        nal.is_random_access() && !nal.is_idr() && (nal.type != kCra || sequence_has_ended_);
    if (nal.is_idr() || is_splice || sequence_ == 0) {
      open_gop_check_ = {};
      // At these the decoder discards leading pictures, or pictures that it has not shown yet.
      facts.is_irregular |=
          sequence_ > 0 && (is_splice || (picture.drops_prior_pictures && last_reorders_));
      ++sequence_;
      base_order_ = picture.order_low_bits;
      orders_ = {};
      follows_broken_packet_ = false;
    }
    const int64_t order =
        unwrap_order_count(base_order_, picture.order_low_bits, picture.sps.order_bits);
    // The decoder refuses the second picture of an order, which only a splice or damage brings. A
    // keyframe that goes back belongs to a stream that was joined on without an IDR picture.
    const bool goes_back = nal.type == kCra && order <= orders_.highest();
    const bool follows_gap = open_gop_check_.finds_gap(nal, order);
    facts.is_irregular |=
        (orders_.is_last(order) || goes_back || follows_gap) && !follows_broken_packet_;
    orders_.add(order);
    // The decoder passes over the leading pictures of a lost keyframe without an error.
    if (nal.is_random_access()) start_order_ = order;
    facts.follows_loss = nal.is_leading() && order > start_order_;
    if (nal.temporal_id == 0 && !nal.is_leading() && !nal.is_unused_in_its_sub_layer()) {
      base_order_ = order;
    }
    sequence_has_ended_ = false;
    last_reorders_ = picture.sps.reorders;
    facts.display_order = display_order_of(sequence_, order);
    facts.order_period = int64_t{1} << picture.sps.order_bits;
    facts.restarts_order = nal.is_idr();
  }

  NalFraming framing_;
  NalUnits nals_;  // of the last packet, kept only for the memory
  ActiveSets active_;
  ParameterSets stored_;
  uint8_t noted_transfer_ = 0;  // at the last start; it overrides the SPS
  int64_t sequence_ = 0;
  int64_t base_order_ = 0;
  OrderHistory orders_;  // of this sequence
  OpenGopCheck open_gop_check_;
  int64_t start_order_ = INT64_MAX;
  bool may_hide_pictures_ = false;
  bool sequence_has_ended_ = false;
  bool last_reorders_ = false;
  bool follows_broken_packet_ = false;
};

}  // namespace

std::unique_ptr<Classifier> make_hevc_classifier() {
  return std::make_unique<HevcClassifier>();
}

}  // namespace avdec
