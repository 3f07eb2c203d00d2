#include "bitstream/classifier.h"

namespace avdec {
namespace {

constexpr Slots kReferences = 1;
constexpr Slots kSegmentMap = 2;

// VP8's arithmetic decoder (RFC 6386, 7), for the even odds that the frame header uses.
class HeaderReader {
 public:
  explicit HeaderReader(ByteView data) : data_(data) {
    for (int i = 0; i < 8; ++i) value_ = value_ << 1 | next_bit();
  }

  bool flag() {
    const uint32_t split = (range_ + 1) / 2;
    const bool bit = value_ >= split;
    if (bit) value_ -= split;
    for (range_ = bit ? range_ - split : split; range_ < 128; range_ <<= 1) {
      value_ = value_ << 1 | next_bit();
    }
    return bit;
  }

  uint32_t bits(int count) {
    uint32_t value = 0;
    for (int i = 0; i < count; ++i) value = value << 1 | flag();
    return value;
  }

  // Values that each follow a flag for their presence.
  void skip_optional(int values, int bits_each) {
    for (int i = 0; i < values; ++i) bits(flag() ? bits_each : 0);
  }

 private:
  bool next_bit() {
    const size_t at = position_++;
    return at / 8 < data_.size() && data_[at / 8] >> (7 - at % 8) & 1;
  }

  ByteView data_;
  size_t position_ = 0;
  uint32_t value_ = 0;
  uint32_t range_ = 255;
};

// Returns whether the frame takes its segment map from the frame before.
bool read_segmentation(HeaderReader& reader) {
  if (!reader.flag()) return false;
  const bool updates_map = reader.flag();
  if (reader.flag()) {
    reader.flag();
    reader.skip_optional(4, 8);
    reader.skip_optional(4, 7);
  }
  if (updates_map) reader.skip_optional(3, 8);
  return !updates_map;
}

bool updates_references(HeaderReader& reader) {
  reader.bits(10);  // the loop filter
  if (reader.flag() && reader.flag()) reader.skip_optional(8, 7);
  reader.bits(9);  // partitions and the quantiser
  reader.skip_optional(5, 5);
  // Refreshing the golden or alternate frame, or else copying into them.
  if (reader.bits(2) || reader.bits(4)) return true;
  reader.bits(3);
  return reader.flag();
}

class Vp8Classifier final : public Classifier {
 public:
  PacketFacts inspect(ByteView packet) override {
    if (packet.size() < 3) return broken_packet();
    const uint64_t tag = little_endian(packet.data(), 3);
    const bool is_key = !(tag & 1), is_shown = tag & 0x10;
    const size_t header_bytes = is_key ? 10 : 3;
    if (header_bytes + (tag >> 5) > packet.size()) return broken_packet();
    if (is_key && !has_text(packet, 3, "\x9d\x01\x2a")) return broken_packet();

    PacketFacts facts;
    HeaderReader reader(packet.subspan(header_bytes));
    if (is_key) {
      facts.width = little_endian(&packet[6], 2) & 0x3fff;
      facts.height = little_endian(&packet[8], 2) & 0x3fff;
      reader.bits(2);
    }
    const bool inherits_map = read_segmentation(reader);
    const bool is_reference = is_key || updates_references(reader);
    facts.is_start = is_key && !inherits_map;
    const Slots reads = kReferences | (inherits_map ? kSegmentMap : 0);
    const Slots writes = (is_reference ? kReferences : 0) | (inherits_map ? 0 : kSegmentMap);
    facts.pictures = {{0, packet.size(), reads, writes, is_shown}};
    return facts;
  }

  void load_headers(ByteView packet, const LoadPart& load) const override {
    load(at_most(packet, 128));
  }

  // Even a frame that is no reference changes the probabilities of later ones.
  bool decoder_must_skip() const override { return true; }
};

}  // namespace

std::unique_ptr<Classifier> make_vp8_classifier() {
  return std::make_unique<Vp8Classifier>();
}

}  // namespace avdec
