// Headers are written from the AV1 specification, 5.
#include <doctest/doctest.h>

#include <array>

#include "ffmpeg/classifier_choice.h"
#include "packets.h"

namespace avdec {
namespace {

enum ObuType { kSequenceHeader = 1, kDelimiter = 2, kFrameHeader = 3, kTileGroup = 4, kFrame = 6 };
enum FrameType { kKey, kInter, kIntraOnly, kSwitch };

Bytes obu(ObuType type, const Bytes& payload = {}) {
  return join({{static_cast<uint8_t>(type << 3 | 2)}, with_lengths(1, {payload})});
}

// With five bits of order hint.
Bytes sequence(int width = 320, int operating_point_layers = 0) {
  BitWriter out;
  out.bits(5, 0).bits(2, 0).bits(5, 0).bits(12, operating_point_layers).bits(5, 8).flag(false);
  out.bits(4, 10).bits(4, 8).bits(11, width - 1).bits(9, 192 - 1).flag(false).bits(7, 0);
  out.flag(true).bits(2, 0).flag(true).flag(true).bits(3, 5 - 1);
  return obu(kSequenceHeader, out.bytes());
}

struct Frame {
  FrameType type;
  bool is_shown = true;
  int refreshed_slots = 0;
  std::array<int, 7> references{};
  bool is_error_resilient = false;
  bool signals_briefly = false;
};

Bytes frame(const Frame& frame, ObuType obu_type = kFrame) {
  const bool is_intra = frame.type == kKey || frame.type == kIntraOnly;
  const bool refreshes_all = frame.type == kSwitch || (frame.type == kKey && frame.is_shown);
  const bool is_error_resilient = refreshes_all || frame.is_error_resilient;
  BitWriter out;
  out.flag(false).bits(2, frame.type).flag(frame.is_shown);
  if (!frame.is_shown) out.flag(true);
  if (!refreshes_all) out.flag(is_error_resilient);
  out.flag(false).flag(true).flag(false);  // CDF updates, screen tools, integer motion
  if (frame.type != kSwitch) out.flag(false);
  out.bits(5, 21);
  if (!is_intra && !is_error_resilient) out.bits(3, 0);
  if (!refreshes_all) out.bits(8, frame.refreshed_slots);
  if (is_intra) return obu(obu_type, out.bytes());
  if (is_error_resilient) out.bits(8 * 5, 0);
  out.flag(frame.signals_briefly);
  for (const int slot : frame.references) out.bits(3, slot);
  return obu(obu_type, out.bytes());
}

Bytes show_existing(int slot) {
  return obu(kFrameHeader, BitWriter().flag(true).bits(3, slot).flag(true).bytes());
}

// A classifier that has seen a keyframe.
struct Stream {
  PacketFacts send(std::initializer_list<Bytes> obus) { return classifier->inspect(join(obus)); }

  // What the packet's one picture reads and writes.
  std::array<int, 2> slots_of(const Bytes& packet) {
    const std::vector<CodedPicture> pictures = send({packet}).pictures;
    REQUIRE(pictures.size() == 1);
    return {pictures[0].reads, pictures[0].writes};
  }

  const std::unique_ptr<Classifier> classifier = make_classifier(AV_CODEC_ID_AV1, false);
  const PacketFacts first = send({obu(kDelimiter), sequence(), frame({kKey})});
};

TEST_SUITE_BEGIN("AV1");

TEST_CASE_FIXTURE(Stream, "only a keyframe that is shown is a start") {
  CHECK(traits(first) == "start reference shown");
  CHECK(size_of(first) == "320x192");
  CHECK(traits(send({frame({kKey, false, 1})})) == "reference");
  CHECK(traits(send({frame({kIntraOnly, true, 1})})) == "reference shown");
  CHECK(traits(send({frame({kInter})})) == "shown");
}

TEST_CASE_FIXTURE(Stream, "a frame reads the slots that it names and writes those it refreshes") {
  constexpr std::array kReferences{0, 0, 2, 2, 2, 5, 7};
  CHECK(slots_of(frame({kKey})) == std::array{0, 0xff});
  CHECK(slots_of(frame({kIntraOnly, true, 0b110})) == std::array{0, 0b110});
  CHECK(slots_of(frame({kInter, true, 0b1001, kReferences})) == std::array{0b10100101, 0b1001});
  CHECK(slots_of(frame({kInter, false, 2, kReferences, true})) == std::array{0b10100101, 2});
  CHECK(slots_of(frame({kSwitch, true, 0, kReferences})) == std::array{0b10100101, 0xff});
  CHECK(slots_of(frame({kInter, true, 1, {}, false, true})) == std::array{0xff, 1});
}

TEST_CASE_FIXTURE(Stream, "showing a stored frame writes nothing, unless it is a keyframe") {
  send({frame({kInter, false, 1 << 3})});
  CHECK(slots_of(show_existing(3)) == std::array{1 << 3, 0});
  send({frame({kKey, false, 1 << 3})});
  CHECK(slots_of(show_existing(3)) == std::array{1 << 3, 0xff});
}

TEST_CASE_FIXTURE(Stream, "each picture of a packet has its bytes, tile groups included") {
  const Bytes hidden = join({frame({kInter, false, 2}, kFrameHeader), obu(kTileGroup, Bytes(9))});
  const Bytes shown = frame({kInter});
  const std::vector<CodedPicture> pictures = send({obu(kDelimiter), hidden, shown}).pictures;
  REQUIRE(pictures.size() == 2);
  CHECK(pictures[0].offset == 2);
  CHECK(pictures[0].size == hidden.size());
  CHECK_FALSE(pictures[0].is_shown);
  CHECK(pictures[1].offset == 2 + hidden.size());
  CHECK(pictures[1].size == shown.size());
  CHECK(pictures[1].is_shown);
}

TEST_CASE_FIXTURE(Stream, "the headers are the last sequence header") {
  CHECK_FALSE(send({sequence(), frame({kKey})}).changes_headers);
  CHECK(classifier->headers() == sequence());
  CHECK(traits(send({sequence(640), frame({kKey})})) == "start reference shown new-headers");
  CHECK(classifier->headers() == sequence(640));
}

TEST_CASE_FIXTURE(Stream, "layers are irregular") {
  CHECK(send({sequence(320, 0x103), frame({kKey})}).is_irregular);
}

TEST_CASE_FIXTURE(Stream, "what cannot be parsed is broken") {
  const Bytes whole = frame({kInter});
  CHECK(traits(send({{whole.begin(), whole.end() - 1}})) == "broken");
  CHECK(traits(send({obu(kFrame, {0x30})})) == "broken");
  CHECK(traits(send({obu(kTileGroup, {1})})) == "broken");
  CHECK(traits(make_classifier(AV_CODEC_ID_AV1, false)->inspect(whole)) == "broken");
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
