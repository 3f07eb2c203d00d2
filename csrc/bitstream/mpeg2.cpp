#include <algorithm>

#include "bitstream/anchor_order.h"
#include "bitstream/classifier.h"
#include "bitstream/start_codes.h"

namespace avdec {
namespace {

enum StartCode { kPicture = 0x00, kLastSlice = 0xaf, kSequence = 0xb3, kExtension = 0xb5 };
enum Extension { kSequenceLayout = 1, kSequenceDisplay = 2, kQuantiser = 3, kPictureCoding = 8 };
enum PictureType { kI = 1, kP = 2, kB = 3 };

constexpr uint64_t kChromaFormatBits = 6;  // of a sequence's layout

// MPEG-1 and MPEG-2 (ITU-T H.262, 6.2).
class Mpeg2Classifier final : public Classifier {
 public:
  void configure(ByteView extradata) override { inspect(extradata); }

  PacketFacts inspect(ByteView packet) override {
    const std::vector<ByteView> units = split_at_start_codes(packet);
    PacketFacts facts;
    Sequence sequence;
    int first_type = 0, fields = 0;
    bool has_slices = false, has_matrices = false;
    for (const ByteView unit : units) {
      const int extension = unit[0] == kExtension && unit.size() >= 4 ? unit[1] >> 4 : 0;
      if (unit[0] == kSequence && unit.size() >= 5) {
        sequence = {{}, big_endian(&unit[1], 4) << 16};
        append_with_start_code(sequence.units, unit);
      } else if (extension == kSequenceLayout || extension == kSequenceDisplay) {
        if (extension == kSequenceLayout) sequence.layout |= big_endian(&unit[1], 2);
        if (extension == kSequenceDisplay) sequence.display_key = sequence_key_of(unit);
        if (!sequence.units.empty()) append_with_start_code(sequence.units, unit);
      } else if (unit[0] == kPicture && unit.size() >= 3) {
        if (fields == 0) first_type = unit[2] >> 3 & 7;
        fields += 2;
      } else if (extension == kPictureCoding) {
        fields -= (unit[3] & 3) != 3;
      }
      has_matrices |= extension == kQuantiser;
      has_slices |= unit[0] != kPicture && unit[0] <= kLastSlice;
    }
    if (!sequence.units.empty()) {
      // The decoder starts afresh when the layout changes, and loses the picture that it holds.
      facts.is_irregular = !sequence_.units.empty() && sequence.layout != sequence_.layout;
      facts.changes_headers = !sequence_.units.empty() && sequence.units != sequence_.units;
      sequence_ = std::move(sequence);
      matrices_were_replaced_ = false;
    }
    facts.is_start = first_type == kI && !matrices_were_replaced_ && !sequence_.units.empty();
    matrices_were_replaced_ |= has_matrices;
    facts.changes_headers |= has_matrices;
    if (!units.empty() && fields == 0 && !has_slices) return facts;
    if (first_type < kI || first_type > kB || !has_slices) return broken_packet();

    facts.is_irregular |= fields != 2;
    facts.pictures = {whole_packet(packet, first_type != kB)};
    facts.display_order = order_.next(first_type == kB);
    facts.sequence_key = sequence_.display_key ^ (sequence_.layout & kChromaFormatBits);
    facts.width = sequence_.layout >> 36 & 0xfff;
    facts.height = sequence_.layout >> 24 & 0xfff;
    return facts;
  }

  Bytes headers() const override { return sequence_.units; }

  bool reorders_only_non_references() const override { return true; }

 private:
  struct Sequence {
    Bytes units;
    uint64_t layout = 0;  // size, aspect and rate, then profile, scan and chroma format
    uint64_t display_key = sequence_key_of({});
  };

  Sequence sequence_;
  bool matrices_were_replaced_ = false;
  AnchorOrder order_;
};

}  // namespace

std::unique_ptr<Classifier> make_mpeg2_classifier() {
  return std::make_unique<Mpeg2Classifier>();
}

}  // namespace avdec
