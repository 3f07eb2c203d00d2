#include <optional>

#include "bitstream/bit_reader.h"
#include "bitstream/classifier.h"

namespace avdec {
namespace {

constexpr uint32_t kSyncCode = 0x498342;
constexpr uint32_t kRgbColourSpace = 7;

// The frames of a superframe (VP9 specification, annex B). Nothing if its index is wrong.
std::optional<std::vector<ByteView>> split_frames(ByteView packet) {
  const uint8_t marker = packet.back();
  const int count = (marker & 7) + 1, size_bytes = (marker >> 3 & 3) + 1;
  const size_t index_bytes = 2 + count * size_bytes;
  if ((marker & 0xe0) != 0xc0 || packet.size() < index_bytes ||
      packet[packet.size() - index_bytes] != marker) {
    return std::vector{packet};
  }
  const ByteView index = packet.last(index_bytes);
  ByteView rest = packet.first(packet.size() - index_bytes);
  std::vector<ByteView> frames;
  for (int i = 0; i < count; ++i) {
    const size_t size = little_endian(&index[1 + i * size_bytes], size_bytes);
    if (size == 0 || size > rest.size()) return std::nullopt;
    frames.push_back(rest.first(size));
    rest = rest.subspan(size);
  }
  return frames;
}

void read_size(BitReader& reader, int profile, PacketFacts& facts) {
  if (profile >= 2) reader.skip(1);
  const bool has_subsampling = profile % 2;
  reader.skip(reader.bits(3) == kRgbColourSpace ? has_subsampling : 1 + 3 * has_subsampling);
  facts.width = reader.bits(16) + 1;
  facts.height = reader.bits(16) + 1;
}

// A frame inherits motion vectors and probabilities from the one decoded before it, whatever the
// reference slots say, so none can be left out.
class Vp9Classifier final : public Classifier {
 public:
  PacketFacts inspect(ByteView packet) override {
    const auto frames = packet.empty() ? std::nullopt : split_frames(packet);
    if (!frames) return broken_packet();
    PacketFacts facts;
    int shown_frames = 0;
    for (const ByteView& frame : *frames) {
      BitReader reader(frame);
      if (reader.bits(2) != 2) return broken_packet();
      int profile = reader.flag();
      profile += 2 * reader.flag();
      if (profile == 3) reader.skip(1);
      if (reader.flag()) {  // show_existing_frame
        ++shown_frames;
        continue;
      }
      const bool is_key = !reader.flag();
      shown_frames += reader.flag();
      reader.skip(1);
      if (is_key && &frame == &frames->front()) {
        if (reader.bits(24) != kSyncCode) return broken_packet();
        facts.is_start = true;
        read_size(reader, profile, facts);
      }
      if (reader.failed()) return broken_packet();
    }
    facts.pictures = {whole_packet(packet, true, shown_frames > 0)};
    facts.is_irregular = shown_frames > 1;
    return facts;
  }

  // Knows the first three profiles.
  Glance glance(ByteView head, size_t /*packet_bytes*/) const override {
    constexpr uint8_t kShowsExisting = 0x08, kIsShown = 0x02;
    const bool is_shown = !head.empty() && head[0] >> 6 == 2 && (head[0] & 0x30) != 0x30 &&
                          head[0] & (kShowsExisting | kIsShown);
    return is_shown ? Glance::kOtherPicture : Glance::kUnclear;
  }

  void load_headers(ByteView packet, const LoadPart& load) const override {
    constexpr size_t kLongestIndexBytes = 34, kHeadBytes = 16;
    if (packet.size() <= kLongestIndexBytes) return load(packet);
    load(packet.last(kLongestIndexBytes));
    if (const auto frames = split_frames(packet)) {
      for (const ByteView frame : *frames) load(at_most(frame, kHeadBytes));
    }
  }
};

}  // namespace

std::unique_ptr<Classifier> make_vp9_classifier() {
  return std::make_unique<Vp9Classifier>();
}

}  // namespace avdec
