#include <algorithm>

#include "bitstream/av1_syntax.h"
#include "bitstream/classifier.h"

namespace avdec {
namespace {

using namespace av1;

// The slots hold all that one frame passes to another: pixels, probabilities, motion vectors and
// segment maps. So a frame is needed only if a needed frame names a slot that it filled.
class Av1Classifier final : public Classifier {
 public:
  PacketFacts inspect(ByteView packet) override {
    const std::optional<std::vector<Obu>> obus = split_obus(packet);
    if (!obus || std::ranges::count(*obus, 0, &Obu::type) == std::ssize(*obus)) {
      return broken_packet();  // type 0 is reserved, and is what blank bytes read as
    }
    PacketFacts facts;
    for (const Obu& obu : *obus) {
      const size_t offset = obu.whole.data() - packet.data();
      if (obu.type == kSequenceHeader) {
        if (!store_sequence(obu, facts)) return broken_packet();
      } else if (obu.type == kFrame || obu.type == kFrameHeader) {
        const std::optional<FrameHeader> frame =
            sequence_ ? parse_frame_header(obu.payload, *sequence_) : std::nullopt;
        if (!frame) return broken_packet();
        if (facts.pictures.empty() && frame->is_key && frame->is_shown) {
          facts.is_start = true;
          facts.width = frame->overrides_size ? 0 : sequence_->width;
          facts.height = frame->overrides_size ? 0 : sequence_->height;
        }
        facts.pictures.push_back(
            {offset, obu.whole.size(), frame->reads, track_keys(*frame), frame->is_shown});
      } else if (obu.type == kTileGroup || obu.type == kRedundantFrameHeader) {
        if (facts.pictures.empty()) return broken_packet();
        facts.pictures.back().size = offset + obu.whole.size() - facts.pictures.back().offset;
      }
    }
    facts.is_irregular = sequence_ && sequence_->has_layers;
    if (!facts.pictures.empty()) facts.sequence_key = sequence_key_;
    return facts;
  }

  Glance glance(ByteView head, size_t /*packet_bytes*/) const override {
    constexpr uint8_t kShowsExisting = 0x80, kIsShown = 0x10;
    const int type = head.empty() ? 0 : head[0] >> 3;
    if (type != kFrame && type != kFrameHeader) return Glance::kUnclear;
    size_t at = head[0] & 4 ? 2 : 1;
    for (bool is_size = head[0] & 2; is_size && at < head.size();) is_size = head[at++] & 0x80;
    const bool is_shown = at < head.size() && head[at] & (kShowsExisting | kIsShown);
    return is_shown ? Glance::kOtherPicture : Glance::kUnclear;
  }

  void load_headers(ByteView packet, const LoadPart& load) const override {
    constexpr size_t kHeadBytes = 256;  // an OBU's header, and what is read of a frame's
    while (!packet.empty()) {
      load(at_most(packet, kHeadBytes));
      const std::optional<Obu> obu = first_obu(packet);
      if (!obu) return;
      if (obu->type == kSequenceHeader) load(obu->whole);
      packet = packet.subspan(obu->whole.size());
    }
  }

  // dav1d forgets the sequence header when it is flushed, and takes none from the extradata.
  Bytes headers() const override { return sequence_obu_; }

  // An OBU header, and a frame header that shows a stored picture.
  int shortest_picture_bytes() const override { return 3; }

 private:
  bool store_sequence(const Obu& obu, PacketFacts& facts) {
    const std::optional<Sequence> sequence = parse_sequence(obu.payload);
    if (!sequence) return false;
    facts.changes_headers |= sequence_ && !std::ranges::equal(obu.whole, sequence_obu_);
    sequence_ = sequence;
    sequence_key_ = sequence_key_of(obu.payload);
    sequence_obu_.assign(obu.whole.begin(), obu.whole.end());
    return true;
  }

  // Returns the slots written. Showing a stored keyframe writes them all (7.21).
  Slots track_keys(const FrameHeader& frame) {
    const bool shows_key = frame.shows_existing && frame.reads & key_slots_;
    const Slots writes = shows_key ? kAllSlots : frame.writes;
    key_slots_ = shows_key || frame.is_key ? key_slots_ | writes : key_slots_ & ~writes;
    return writes;
  }

  std::optional<Sequence> sequence_;
  Bytes sequence_obu_;
  uint64_t sequence_key_ = 0;
  Slots key_slots_ = 0;
};

}  // namespace

std::unique_ptr<Classifier> make_av1_classifier() {
  return std::make_unique<Av1Classifier>();
}

}  // namespace avdec
