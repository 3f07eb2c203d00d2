#include <algorithm>
#include <charconv>
#include <numeric>

#include "bitstream/bit_reader.h"
#include "bitstream/classifier.h"
#include "bitstream/h264_syntax.h"
#include "bitstream/nal_units.h"
#include "bitstream/order_history.h"

namespace avdec {
namespace {

using namespace h264;

// FFmpeg imitates the bugs of earlier builds of x264 once it has seen their version note.
constexpr int kFirstSoundX264Build = 151;

// Enough for nearly every slice.
constexpr size_t kShortSliceHeaderBytes = 96;

bool has_slice_header(uint8_t nal_header) {
  const int type = nal_header & 0x1f;
  return type == kSlice || type == kIdrSlice || type == kPartitionA;
}

bool names_faulty_x264(ByteView user_data) {
  constexpr std::string_view kPrefix = "x264 - core ";
  constexpr size_t kUuidBytes = 16;
  if (!has_text(user_data, kUuidBytes, kPrefix)) return false;
  const char* text = reinterpret_cast<const char*>(user_data.data());
  int build = 0;
  std::from_chars(text + kUuidBytes + kPrefix.size(), text + user_data.size(), build);
  return build < kFirstSoundX264Build;
}

int64_t order_period_of(const Sps& sps) {
  if (sps.order_type == 1) return 0;
  return int64_t{1} << (sps.order_type == 0 ? sps.order_bits : sps.frame_num_bits + 1);
}

// Picture order counts (8.2.1), and the gaps in frame_num that betray a lost reference.
class PictureCounter {
 public:
  bool has_begun() const { return last_reference_num_ >= 0; }
  void note_broken_packet() { ++broken_packets_; }

  // For the first picture of a frame.
  bool follows_loss(const Slice& slice) const {
    if (slice.is_idr || !has_begun()) return false;
    const int period = 1 << slice.sps->frame_num_bits;
    const bool is_next = slice.frame_num == (last_reference_num_ + 1) % period;
    const bool is_same = slice.frame_num == last_reference_num_;
    if (broken_packets_ == 0) return !is_next && !is_same && !slice.sps->allows_gaps;
    const bool is_due = !slice.is_reference && repeats_numbers_ ? is_same : is_next;
    return !is_due || broken_packets_ >= period;
  }

  // For the first picture of a frame, before count().
  void note_step(const Slice& slice) {
    const bool follows_non_reference = has_begun() && last_frame_num_ != last_reference_num_;
    if (!follows_non_reference || slice.is_idr || broken_packets_ > 0) return;
    const int period = 1 << slice.sps->frame_num_bits;
    has_standard_step_ |= slice.frame_num == last_frame_num_;
    counted_non_references_ += slice.frame_num == (last_frame_num_ + 1) % period;
  }

  // Some encoders count the pictures that are no references too. Each then looks like the loss of
  // a reference, but real losses leave some pictures in step.
  bool counts_every_picture() const { return counted_non_references_ > 1 && !has_standard_step_; }

  int64_t count(const Slice& slice, bool starts_sequence) {
    const bool is_repeat =
        !slice.is_reference && !starts_sequence && slice.frame_num == last_reference_num_;
    repeats_numbers_ |= is_repeat;
    if (starts_sequence || !has_begun()) {
      ++sequence_;
      last_reference_order_ = slice.order_low_bits;
      frame_num_base_ = 0;
    } else if (slice.frame_num < last_frame_num_) {
      frame_num_base_ += 1 << slice.sps->frame_num_bits;
    }
    last_frame_num_ = slice.frame_num;
    broken_packets_ = 0;
    const int period = 1 << slice.sps->frame_num_bits;
    const bool is_ahead = !slice.is_reference && !is_repeat;
    last_reference_num_ = (slice.frame_num + (is_ahead ? period - 1 : 0)) % period;
    if (slice.resets_order) last_reference_num_ = 0;
    return display_order_of(sequence_, order_count(slice));
  }

 private:
  int64_t order_count(const Slice& slice) {
    const Sps& sps = *slice.sps;
    const int64_t frame_number = frame_num_base_ + slice.frame_num;
    if (sps.order_type == 2) return 2 * frame_number - !slice.is_reference;
    if (sps.order_type == 0) {
      const int64_t order =
          unwrap_order_count(last_reference_order_, slice.order_low_bits, sps.order_bits);
      if (slice.is_reference) last_reference_order_ = order;
      return order + std::min<int64_t>(0, slice.bottom_order_delta);
    }
    // Unsigned, so that a hostile cycle wraps round.
    uint64_t order = slice.order_delta + (slice.is_reference ? 0 : sps.non_reference_offset);
    if (const int64_t steps = frame_number - !slice.is_reference;
        steps > 0 && !sps.order_cycle.empty()) {
      const auto begin = sps.order_cycle.begin();
      const int64_t length = std::ssize(sps.order_cycle);
      order += steps / length * std::accumulate(begin, begin + length, uint64_t{0}) +
               std::accumulate(begin, begin + steps % length, uint64_t{0});
    }
    const int64_t to_bottom = sps.bottom_field_offset + slice.bottom_order_delta;
    const bool counts_bottom = slice.is_field ? slice.is_bottom_field : to_bottom < 0;
    return static_cast<int32_t>(order + (counts_bottom ? to_bottom : 0));
  }

  int64_t sequence_ = 0;
  int64_t last_reference_order_ = 0;
  int64_t frame_num_base_ = 0;
  int last_frame_num_ = 0;
  int last_reference_num_ = -1;
  // Some encoders give a picture that is no reference the last reference's number, not the next.
  bool repeats_numbers_ = false;
  int64_t counted_non_references_ = 0;
  bool has_standard_step_ = false;
  int64_t broken_packets_ = 0;
};

class H264Classifier final : public Classifier {
 public:
  void configure(ByteView extradata) override {
    std::vector<ByteView> units;
    if (extradata.size() >= 7 && extradata[0] == 1) {
      framing_.length_bytes = (extradata[4] & 3) + 1;
      ByteView box = extradata.subspan(6);
      take_boxed_units(box, extradata[5] & 0x1f, units);
      const int pps_count = box.empty() ? 0 : box[0];
      box = box.subspan(!box.empty());
      take_boxed_units(box, pps_count, units);
    } else {
      framing_.length_bytes = 0;
      units = framing_.split(extradata).units;
    }
    for (const ByteView unit : units) store_if_parameter_set(unit);
    stored_.mark_initial();
  }

  PacketFacts inspect(ByteView packet) override {
    framing_.split_into(packet, nals_);
    PacketFacts facts;
    Notes notes;
    std::vector<Slice>& pictures = first_slices_;
    pictures.clear();
    bool is_intra = true, has_bad_slice = false;
    for (const ByteView unit : nals_.units) {
      const int type = unit[0] & 0x1f;
      if (type == kSei) read_notes(unit, notes);
      if (store_if_parameter_set(unit)) {
        facts.changes_headers = true;
        facts.is_irregular |= !pictures.empty();  // no one state of the headers fits the packet
      }
      if (!has_slice_header(unit[0])) continue;
      const std::optional<Slice> slice =
          parse_slice(at_most(unit, 2 + slice_header_bytes_ * 3 / 2), active_);
      has_bad_slice |= !slice;
      if (!slice || slice->is_redundant) continue;
      if (slice->is_first || pictures.empty()) pictures.push_back(*slice);
      if (pictures.size() == 1) is_intra &= slice->is_intra;
    }
    if (!nals_.is_whole || nals_.units.empty() || (has_bad_slice && pictures.empty())) {
      counter_.note_broken_packet();
      open_field_.reset();
      facts.is_broken = true;
    } else if (!pictures.empty()) {
      const int64_t highest_before = orders_.highest();
      describe(packet, pictures, facts);
      facts.is_start = !facts.is_second_field && pictures[0].is_first &&
                       (pictures[0].is_idr || (notes.recovers_at_once && is_intra));
      has_seen_start_ |= facts.is_start;
      if (facts.is_start) noted_transfer_ = notes.transfer;
      facts.sequence_key = pictures[0].sps->key ^ noted_transfer_;
      // What the decoder makes of a splice at an open GOP is its own affair.
      const bool is_splice = facts.follows_loss || facts.display_order <= highest_before;
      facts.is_irregular |= notes.has_film_grain || (facts.is_start && is_splice);
      if (notes.has_orientation || pictures[0].sps->size.crops_left) facts.width = facts.height = 0;
    }
    return facts;
  }

  void pass_over() override {
    counter_ = {};
    orders_ = {};
    slice_header_bytes_ = kShortSliceHeaderBytes;
  }

  Glance glance(ByteView head, size_t packet_bytes) const override {
    const ByteView unit = framing_.lone_unit(head, packet_bytes);
    const bool is_first_slice = unit.size() >= 2 && unit[1] & 0x80;
    if (!is_first_slice || !has_slice_header(unit[0])) return Glance::kUnclear;
    return (unit[0] & 0x1f) == kIdrSlice ? Glance::kIdrPicture : Glance::kOtherPicture;
  }

  void load_headers(ByteView packet, const LoadPart& load) const override {
    framing_.load_headers(packet, load, &has_slice_header, slice_header_bytes_);
  }

  Bytes headers() const override {
    Bytes packet = stored_.as_packet(framing_);
    if (!x264_note_.empty()) framing_.append(packet, x264_note_);
    return packet;
  }

  bool notices_loss() const override { return true; }

  // A length, a NAL header, and a slice header of more than two bytes.
  int shortest_picture_bytes() const override { return framing_.length_bytes + 4; }

  bool allows_fields() const override {
    return std::ranges::any_of(active_.sps, [](auto& sps) { return sps && sps->allows_fields; });
  }

 private:
  struct Notes {
    bool recovers_at_once = false;
    bool has_film_grain = false;
    bool has_orientation = false;
    uint8_t transfer = 0;
  };

  // Returns whether a set changed.
  bool store_if_parameter_set(ByteView unit) {
    const int type = unit[0] & 0x1f;
    if (const std::optional<Sps> sps = type == kSps ? parse_sps(unit) : std::nullopt) {
      active_.sps[sps->id] = sps;
      return stored_.put(type, sps->id, unit);
    }
    if (const std::optional<Pps> pps = type == kPps ? parse_pps(unit) : std::nullopt) {
      active_.pps[pps->id] = pps;
      return stored_.put(type, pps->id, unit);
    }
    return false;
  }

  void read_notes(ByteView unit, Notes& notes) {
    for_each_sei(unit.subspan(1), [&](int type, ByteView message) {
      if (type == kRecoveryPointSei) {
        BitReader reader(message);
        notes.recovers_at_once = reader.golomb() == 0 && reader.flag();  // exact_match_flag
      }
      if (type == kUserDataSei && names_faulty_x264(message)) {
        x264_note_.assign(unit.begin(), unit.end());
      }
      if (type == kTransferSei && !message.empty()) notes.transfer = message[0];
      notes.has_film_grain |= type == kFilmGrainSei;
      notes.has_orientation |= type == kOrientationSei;
    });
  }

  bool completes_open_field(const Slice& slice) const {
    return open_field_ && slice.is_field && slice.is_bottom_field != open_field_->is_bottom_field &&
           slice.frame_num == open_field_->frame_num &&
           slice.is_reference == open_field_->is_reference;
  }

  // `pictures` holds the first slice of each frame or field.
  void describe(ByteView packet, const std::vector<Slice>& pictures, PacketFacts& facts) {
    bool is_reference = false;
    for (const Slice& slice : pictures) {
      const bool is_first = &slice == &pictures.front();
      const bool is_second_field = completes_open_field(slice);
      const bool follows_loss = !is_second_field && counter_.follows_loss(slice);
      if (!is_second_field) counter_.note_step(slice);
      const int64_t order =
          counter_.count(slice, (slice.is_idr && !is_second_field) || follows_loss);
      if (is_first) {
        facts.is_second_field = is_second_field;
        facts.follows_loss = follows_loss;
        facts.display_order = order;
        facts.order_period = order_period_of(*slice.sps);
        facts.restarts_order = slice.is_idr;
        // The slices of one picture, spread over packets.
        facts.is_irregular |= !slice.is_first && orders_.is_last(order);
        orders_.add(order);
      } else {
        orders_.add_within_packet(order);
      }
      // Whether a field without a partner is shown depends on what the decoder holds back.
      const bool follows_lone_field = open_field_ && !is_second_field && has_seen_start_;
      facts.is_irregular |=
          slice.resets_order || (!is_first && !is_second_field) || follows_lone_field;
      facts.is_irregular |= follows_loss && counter_.counts_every_picture();
      is_reference |= slice.is_reference;
      open_field_ = slice.is_field && !is_second_field ? std::optional(slice) : std::nullopt;
    }
    facts.pictures = {whole_packet(packet, is_reference)};
    facts.width = pictures[0].sps->size.width;
    facts.height = pictures[0].sps->size.height;
  }

  NalFraming framing_;
  NalUnits nals_;                    // of the last packet, kept only for the memory
  std::vector<Slice> first_slices_;  // likewise
  size_t slice_header_bytes_ = kLongestSliceHeaderBytes;
  ActiveSets active_;
  ParameterSets stored_;
  Bytes x264_note_;
  uint8_t noted_transfer_ = 0;  // at the last start; it overrides the SPS
  PictureCounter counter_;
  OrderHistory orders_;
  bool has_seen_start_ = false;
  std::optional<Slice> open_field_;  // a first field that awaits its second
};

}  // namespace

std::unique_ptr<Classifier> make_h264_classifier() {
  return std::make_unique<H264Classifier>();
}

}  // namespace avdec
