// Codecs whose pictures all stand alone.
#include "bitstream/classifier.h"

namespace avdec {
namespace {

PacketFacts lone_picture(ByteView packet) {
  PacketFacts facts;
  facts.pictures = {whole_packet(packet, false)};
  facts.is_start = true;
  return facts;
}

class IntraClassifier : public Classifier {
 public:
  PacketFacts inspect(ByteView packet) override { return lone_picture(packet); }

  // Capture programs write a few bytes for a frame that they dropped.
  int shortest_picture_bytes() const override { return kLongestPlaceholderBytes + 1; }
};

// A comment marks a picture of limited range, and the decoder remembers it for all that follow.
class MjpegClassifier final : public IntraClassifier {
 public:
  PacketFacts inspect(ByteView packet) override {
    constexpr uint8_t kComment = 0xfe, kStartOfScan = 0xda;
    PacketFacts facts = lone_picture(packet);
    bool is_limited = false;
    for (size_t at = 2; at + 4 <= packet.size() && packet[at] == 0xff;) {
      if (packet[at + 1] == kStartOfScan) {
        facts.sequence_key = 1 + is_limited;
        break;
      }
      is_limited |= packet[at + 1] == kComment && has_text(packet, at + 4, "CS=ITU601");
      at += 2 + big_endian(&packet[at + 2], 2);
    }
    return facts;
  }
};

// Fraps marks a picture that stays on screen with a packet for which the decoder gives no frame.
class FrapsClassifier final : public Classifier {
 public:
  PacketFacts inspect(ByteView packet) override {
    if (packet.size() < 4) return broken_packet();
    const int version = packet[0];
    const bool has_palette = version == 1 && packet[1] == 2;
    const bool is_repeat = version < 2 ? !has_palette && packet[3] & 0x80 : packet.size() == 8;
    return is_repeat ? PacketFacts{} : lone_picture(packet);
  }
};

}  // namespace

std::unique_ptr<Classifier> make_intra_classifier() {
  return std::make_unique<IntraClassifier>();
}

std::unique_ptr<Classifier> make_mjpeg_classifier() {
  return std::make_unique<MjpegClassifier>();
}

std::unique_ptr<Classifier> make_fraps_classifier() {
  return std::make_unique<FrapsClassifier>();
}

}  // namespace avdec
