// Headers are written from RFC 6386, 9.1 and 19.2.
#include <doctest/doctest.h>

#include "ffmpeg/classifier_choice.h"
#include "packets.h"

namespace avdec {
namespace {

// The arithmetic coder of 7.3 at even odds, with the whole lower bound held as binary digits.
class BoolWriter {
 public:
  BoolWriter& bits(int count, uint32_t value) {
    while (count-- > 0) {
      const int split = 1 + ((range_ - 1) * 128 >> 8);
      const bool bit = value >> count & 1;
      int carry = bit ? split : 0;
      for (auto digit = digits_.rbegin(); carry > 0; ++digit, carry /= 2) {
        carry += *digit;
        *digit = carry % 2;
      }
      for (range_ = bit ? range_ - split : split; range_ < 128; range_ *= 2) digits_.push_back(0);
    }
    return *this;
  }

  Bytes bytes() const {
    BitWriter out;
    for (const int digit : digits_) out.flag(digit);
    return out.bytes();
  }

 private:
  std::vector<int> digits_ = std::vector<int>(8);
  int range_ = 255;
};

enum Segments { kNone, kNewMap, kOldMap };

struct Frame {
  bool is_key = false;
  bool is_shown = true;
  Segments segments = kNone;
  bool refreshes_golden = false;
  int copy_to_alternate = 0;
  bool refreshes_last = false;
};

Bytes packet(const Frame& frame) {
  BoolWriter out;
  if (frame.is_key) out.bits(2, 0);
  out.bits(1, frame.segments != kNone);
  if (frame.segments != kNone) {
    out.bits(1, frame.segments == kNewMap).bits(1, 1).bits(1, 1);
    out.bits(1, 1).bits(8, 0x55).bits(3, 0);  // one segment's quantiser
    out.bits(3, 0).bits(1, 1).bits(7, 0x2b);  // one segment's loop filter
    if (frame.segments == kNewMap) out.bits(1, 1).bits(8, 200).bits(2, 0);
  }
  out.bits(1, 0).bits(6, 33).bits(3, 5).bits(2, 3).bits(1, 1).bits(7, 0x7f).bits(7, 0);  // filter
  out.bits(2, 1).bits(7, 99).bits(4, 0).bits(1, 1).bits(5, 0x1f);  // partitions, quantisers
  if (!frame.is_key) {
    out.bits(1, frame.refreshes_golden).bits(1, 0).bits(frame.refreshes_golden ? 0 : 2, 0);
    out.bits(2, frame.copy_to_alternate).bits(2, 3).bits(1, 1).bits(1, frame.refreshes_last);
  }
  const Bytes partition = out.bytes();
  const size_t tag = partition.size() << 5 | frame.is_shown << 4 | !frame.is_key;
  const Bytes key_header{0x9d, 0x01, 0x2a, 0x40, 0x41, 0xc0, 0x80};  // 320x192, both with a scale
  return join({{static_cast<uint8_t>(tag), static_cast<uint8_t>(tag >> 8), 0},
               frame.is_key ? key_header : Bytes{},
               partition});
}

PacketFacts inspect(const Bytes& packet) {
  return make_classifier(AV_CODEC_ID_VP8, false)->inspect(packet);
}

CodedPicture picture_of(const Frame& frame) {
  return inspect(packet(frame)).pictures.at(0);
}

bool needs(const Frame& later, const Frame& earlier) {
  return picture_of(later).reads & picture_of(earlier).writes;
}

TEST_SUITE_BEGIN("VP8");

TEST_CASE("a keyframe is a start, unless it keeps the segment map") {
  CHECK(traits(inspect(packet({.is_key = true}))) == "start reference shown");
  CHECK(size_of(inspect(packet({.is_key = true}))) == "320x192");
  CHECK(inspect(packet({.is_key = true, .segments = kNewMap})).is_start);
  CHECK_FALSE(inspect(packet({.is_key = true, .segments = kOldMap})).is_start);
  CHECK(traits(inspect(packet({.is_shown = false, .refreshes_golden = true}))) == "reference");
}

TEST_CASE("a frame is needed by the next if it refreshes or copies into a reference") {
  for (const Segments segments : {kNone, kNewMap, kOldMap}) {
    CAPTURE(segments);
    CHECK_FALSE(needs({}, {.segments = segments}));
    CHECK(needs({}, {.segments = segments, .refreshes_golden = true}));
    CHECK(needs({}, {.segments = segments, .copy_to_alternate = 1}));
    CHECK(needs({}, {.segments = segments, .refreshes_last = true}));
  }
}

TEST_CASE("a frame that keeps the segment map needs the one that wrote it") {
  CHECK(needs({.segments = kOldMap}, {.segments = kNewMap}));
  CHECK_FALSE(needs({.segments = kOldMap}, {.segments = kOldMap}));
  CHECK_FALSE(needs({.segments = kNewMap}, {.segments = kNewMap}));
}

TEST_CASE("a cut partition and a wrong start code are broken") {
  Bytes cut = packet({}), altered = packet({.is_key = true});
  cut.pop_back();
  altered[4] = 2;
  CHECK(traits(inspect(cut)) == "broken");
  CHECK(traits(inspect(altered)) == "broken");
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
