#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "bitstream/anchor_order.h"
#include "bitstream/bit_reader.h"
#include "bitstream/classifier.h"
#include "bitstream/start_codes.h"

namespace avdec {
namespace {

enum StartCode {
  kFirstLayer = 0x20,
  kLastLayer = 0x2f,
  kUserData = 0xb2,
  kObject = 0xb5,
  kPicture = 0xb6,
};
enum PictureType { kI, kP, kB, kSprite };

struct Layer {
  int time_bits;
  int width;
  int height;
};

// A video object layer (ISO/IEC 14496-2, 6.2.3). Nothing unless it is plain and rectangular.
std::optional<Layer> parse_layer(ByteView unit) {
  BitReader reader(unit.subspan(1));
  reader.skip(9);
  if (reader.flag()) reader.skip(7);
  if (reader.bits(4) == 15) reader.skip(16);  // the pixel aspect
  if (reader.flag()) {
    reader.skip(3);
    if (reader.flag()) reader.skip(79);  // buffer parameters
  }
  if (reader.bits(2) != 0 || !reader.flag()) return std::nullopt;
  const uint32_t ticks_per_second = reader.bits(16);
  if (ticks_per_second == 0 || !reader.flag()) return std::nullopt;
  const int time_bits = std::max<int>(1, std::bit_width(ticks_per_second - 1));
  if (reader.flag()) reader.skip(time_bits);
  const int width = reader.bits(14) & 0x1fff;
  const int height = reader.bits(14) & 0x1fff;
  if (reader.failed()) return std::nullopt;
  return Layer{time_bits, width, height};
}

struct PictureTime {
  bool is_in_later_second;
  uint32_t ticks;  // within its second
};

// Nothing if the picture is not coded, or the markers are out of place and the decoder has to guess
// the layout.
std::optional<PictureTime> time_if_coded(ByteView unit, const Layer& layer) {
  BitReader reader(unit.subspan(1));
  reader.skip(2);
  PictureTime time{};
  while (reader.flag()) time.is_in_later_second = true;
  reader.skip(1);
  time.ticks = reader.bits(layer.time_bits);
  return reader.flag() && reader.flag() ? std::optional(time) : std::nullopt;
}

class Mpeg4Classifier final : public Classifier {
 public:
  void configure(ByteView extradata) override {
    const Bytes before = layer_unit_;
    inspect(extradata);
    has_new_layer_ |= !before.empty() && before != layer_unit_;
  }

  PacketFacts inspect(ByteView packet) override {
    const std::vector<ByteView> units = split_at_start_codes(packet);
    PacketFacts facts;
    facts.is_irregular = std::exchange(has_new_layer_, false);
    std::vector<ByteView> pictures;
    Bytes user_data;
    for (const ByteView unit : units) {
      if (unit[0] == kPicture && unit.size() >= 2) pictures.push_back(unit);
      if (unit[0] == kUserData && pictures.empty()) append_with_start_code(user_data, unit);
      if (unit[0] == kObject) object_key_ = sequence_key_of(unit);
      if (unit[0] < kFirstLayer || unit[0] > kLastLayer) continue;
      facts.is_irregular |= !layer_unit_.empty() && !std::ranges::equal(unit, layer_unit_);
      layer_unit_.assign(unit.begin(), unit.end());
      layer_ = parse_layer(unit);
    }
    if (!user_data.empty()) {
      facts.changes_headers = !user_data_.empty() && user_data != user_data_;
      user_data_ = std::move(user_data);
    }
    if (pictures.empty()) {
      facts.is_irregular |= std::ssize(packet) <= kLongestPlaceholderBytes;
      facts.is_broken = units.empty();
      return facts;
    }
    // Packed B-frames, and pictures that are not coded, do not come out packet by packet.
    const auto time = layer_ ? time_if_coded(pictures[0], *layer_) : std::nullopt;
    facts.is_irregular |= pictures.size() > 1 || !time;
    const int type = pictures[0][1] >> 6;
    // The decoder drops the B pictures between two references of the same time.
    facts.is_irregular |= type == kB && reference_repeats_time_;
    if (time && type != kB) {
      reference_repeats_time_ =
          has_begun_ && !time->is_in_later_second && time->ticks == reference_ticks_;
      reference_ticks_ = time->ticks;
    }
    // Where the first picture lacks its reference, the decoder makes one up and may show it.
    facts.is_irregular |= !std::exchange(has_begun_, true) && type != kI;
    facts.pictures = {whole_packet(packet, type != kB)};
    facts.display_order = order_.next(type == kB);
    facts.is_start = type == kI;
    facts.sequence_key = object_key_;
    facts.width = layer_ ? layer_->width : 0;
    facts.height = layer_ ? layer_->height : 0;
    return facts;
  }

  // The user data names the encoder, from which FFmpeg picks its inverse transform.
  Bytes headers() const override {
    Bytes packet;
    if (!layer_unit_.empty()) append_with_start_code(packet, layer_unit_);
    packet.insert(packet.end(), user_data_.begin(), user_data_.end());
    return packet;
  }

  bool reorders_only_non_references() const override { return true; }

 private:
  Bytes layer_unit_;
  std::optional<Layer> layer_;
  Bytes user_data_;
  uint64_t object_key_ = 0;
  AnchorOrder order_;
  bool has_new_layer_ = false;
  bool has_begun_ = false;
  uint32_t reference_ticks_ = 0;
  bool reference_repeats_time_ = false;
};

}  // namespace

std::unique_ptr<Classifier> make_mpeg4_classifier() {
  return std::make_unique<Mpeg4Classifier>();
}

}  // namespace avdec
