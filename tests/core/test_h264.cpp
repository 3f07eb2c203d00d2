// Headers are written from ITU-T H.264, 7.3.
#include <doctest/doctest.h>

#include <array>

#include "ffmpeg/classifier_choice.h"
#include "packets.h"

namespace avdec {
namespace {

// High profile, with four bits of frame_num and of the order count.
struct Sequence {
  int chroma_format = 1;
  int order_type = 0;
  bool allows_gaps = false;
  bool allows_fields = false;
  int width_in_macroblocks = 20;
  std::array<int, 4> crop{};  // left, right, top, bottom
};

Bytes sps(const Sequence& sequence) {
  BitWriter out;
  out.bits(8, 100).bits(8, 0).bits(8, 30).golomb(0).golomb(sequence.chroma_format);
  if (sequence.chroma_format == 3) out.flag(false);
  out.golomb(0).golomb(0).flag(false).flag(false);  // bit depths, bypass, scaling matrix
  out.golomb(0).golomb(sequence.order_type);
  if (sequence.order_type == 0) out.golomb(0);
  if (sequence.order_type == 1) {
    // No deltas in slices; -3 for a non-reference; a cycle of two references, 4 and 6 apart.
    out.flag(true).signed_golomb(-3).signed_golomb(0).golomb(2).signed_golomb(4).signed_golomb(6);
  }
  out.golomb(2).flag(sequence.allows_gaps).golomb(sequence.width_in_macroblocks - 1);
  out.golomb((sequence.allows_fields ? 6 : 12) - 1).flag(!sequence.allows_fields);  // 192 rows
  if (sequence.allows_fields) out.flag(false);
  const bool crops = sequence.crop != std::array<int, 4>{};
  out.flag(true).flag(crops);
  for (int side = 0; crops && side < 4; ++side) out.golomb(sequence.crop[side]);
  return nal_unit({0x67}, out.flag(false));
}

Bytes pps() {
  BitWriter out;
  out.golomb(0).golomb(0).bits(2, 0).golomb(0).golomb(0).golomb(0).bits(3, 0);
  return nal_unit({0x68}, out.signed_golomb(0).signed_golomb(0).signed_golomb(0).bits(3, 0));
}

Bytes recovery_point(int frame_count, bool is_exact) {
  const BitWriter message = BitWriter().golomb(frame_count).flag(is_exact).bits(3, 0).flag(true);
  return nal_unit({6}, sei_message(6, message.bytes()));
}

enum Kind { kIdr, kI, kP, kUnusedB };
enum Structure { kFrame, kTop, kBottom };

struct Slice {
  Kind kind;
  int frame_num = 0;
  int order = 0;
  Structure structure = kFrame;
  int first_macroblock = 0;
  bool resets_order = false;
};

// A classifier that has been given the parameter sets.
class Stream {
 public:
  explicit Stream(const Sequence& sequence = {}) : sequence_(sequence) {
    classifier->configure(with_start_codes({sps(sequence), pps()}));
  }

  Bytes unit(const Slice& slice) const {
    BitWriter out;
    out.golomb(slice.first_macroblock)
        .golomb(slice.kind == kP         ? 0
                : slice.kind == kUnusedB ? 1
                                         : 2);
    out.golomb(0).bits(4, slice.frame_num);
    if (sequence_.allows_fields) out.flag(slice.structure != kFrame);
    if (slice.structure != kFrame) out.flag(slice.structure == kBottom);
    if (slice.kind == kIdr) out.golomb(0);
    if (sequence_.order_type == 0) out.bits(4, slice.order);
    if (slice.kind == kIdr) return nal_unit({0x65}, out.bits(2, 0));
    if (slice.kind == kUnusedB) return nal_unit({0x01}, out.bits(4, 0));
    if (slice.kind == kP) out.bits(2, 0);  // no override of the count, no list modification
    out.flag(slice.resets_order);
    if (slice.resets_order) out.golomb(1).golomb(0).golomb(5).golomb(0);
    return nal_unit({0x41}, out);
  }

  PacketFacts send_units(std::initializer_list<Bytes> units) {
    return classifier->inspect(with_start_codes(units));
  }
  PacketFacts send(const Slice& slice) { return send_units({unit(slice)}); }

  Orders orders_of(std::initializer_list<Slice> slices) { return send_all(*this, slices); }

  const std::unique_ptr<Classifier> classifier = make_classifier(AV_CODEC_ID_H264, false);

 private:
  Sequence sequence_;
};

TEST_SUITE_BEGIN("H.264");

TEST_CASE("an IDR picture is a start, and nal_ref_idc tells a reference") {
  Stream stream;
  CHECK(traits(stream.send({kIdr})) == "start reference shown");
  CHECK(traits(stream.send({kP, 1, 4})) == "reference shown");
  CHECK(traits(stream.send({kUnusedB, 2, 2})) == "shown");
  CHECK(traits(stream.send({kI, 2, 6})) == "reference shown");
  CHECK(traits(stream.send_units({{0x09, 0xf0}})) == "");  // a delimiter alone
}

TEST_CASE("order type 0 carries on past the wrap of its low bits, in both directions") {
  CHECK(Stream().orders_of({{kIdr},
                            {kP, 1, 6},
                            {kUnusedB, 2, 2},
                            {kP, 2, 12},
                            {kP, 3, 18 - 16},
                            {kUnusedB, 4, 14},
                            {kP, 4, 26 - 16}}) == Orders{0, 6, 2, 12, 18, 14, 26});
}

TEST_CASE("order type 1 follows the cycle of the sequence") {
  CHECK(Stream({.order_type = 1}).orders_of({{kIdr}, {kP, 1}, {kUnusedB, 2}, {kP, 2}, {kP, 3}}) ==
        Orders{0, 4, 1, 10, 14});
}

TEST_CASE("order type 2 is decode order, past the wrap of frame_num") {
  Stream stream({.order_type = 2});
  const int64_t first = stream.send({kIdr}).display_order;
  for (int count = 1; count < 40; ++count) {
    CHECK(stream.send({kUnusedB, count % 16}).display_order - first == 2 * count - 1);
    CHECK(stream.send({kP, count % 16}).display_order - first == 2 * count);
  }
}

TEST_CASE("an IDR picture is shown after all that came before") {
  const Orders orders = Stream().orders_of({{kIdr}, {kP, 1, 8}, {kIdr}, {kP, 1, 2}});
  CHECK(orders[2] > orders[1]);
  CHECK(orders[3] == orders[2] + 2);
}

TEST_CASE("a recovery point is a start only if it is intra, exact and immediate") {
  const auto is_start = [](const Bytes& note, Kind kind) {
    Stream stream;
    stream.send({kIdr});
    return stream.send_units({note, stream.unit({kind, 1, 2})}).is_start;
  };
  CHECK(is_start(recovery_point(0, true), kI));
  CHECK_FALSE(is_start(recovery_point(0, true), kP));
  CHECK_FALSE(is_start(recovery_point(0, false), kI));
  CHECK_FALSE(is_start(recovery_point(3, true), kI));
}

TEST_CASE("a start whose order is not the highest yet is a splice") {
  for (const int order : {4, 6, 7}) {
    CAPTURE(order);
    Stream stream;
    stream.orders_of({{kIdr}, {kP, 1, 6}, {kUnusedB, 2, 2}});
    const PacketFacts facts =
        stream.send_units({recovery_point(0, true), stream.unit({kI, 2, order})});
    CHECK(facts.is_irregular == (order <= 6));
  }
}

TEST_CASE("a gap in frame_num is a loss, unless the sequence allows gaps") {
  for (const bool allows_gaps : {false, true}) {
    Stream stream({.allows_gaps = allows_gaps});
    stream.send({kIdr});
    CHECK(stream.send({kP, 2, 4}).follows_loss == !allows_gaps);
    CHECK_FALSE(stream.send({kP, 3, 6}).follows_loss);
  }
}

TEST_CASE("the next picture shows whether a broken packet was a reference") {
  for (const bool was_reference : {false, true}) {
    Stream stream;
    stream.send({kIdr});
    CHECK(traits(stream.classifier->inspect(Bytes(20))) == "broken");
    CHECK(stream.send({kP, 1 + was_reference, 4}).follows_loss == was_reference);
  }
}

TEST_CASE("after a broken packet a gap is a loss even where gaps are allowed") {
  Stream stream({.allows_gaps = true});
  stream.send({kIdr});
  stream.classifier->inspect(Bytes(20));
  CHECK(stream.send({kP, 2, 4}).follows_loss);
}

TEST_CASE("two fields are one frame") {
  Stream stream({.allows_fields = true});
  CHECK(stream.classifier->allows_fields());
  CHECK_FALSE(Stream().classifier->allows_fields());
  CHECK(traits(stream.send({kIdr, 0, 0, kTop})) == "start reference shown");
  SUBCASE("in two packets") {
    CHECK(traits(stream.send({kP, 0, 1, kBottom})) == "reference shown second-field");
  }
  SUBCASE("in one packet, whose second may not go on in the next") {
    stream.send({kP, 0, 1, kBottom});
    CHECK(traits(stream.send_units({stream.unit({kP, 1, 2, kTop}),
                                    stream.unit({kP, 1, 3, kBottom})})) == "reference shown");
    CHECK(stream.send({kP, 1, 3, kBottom, 10}).is_irregular);
  }
  SUBCASE("in one packet, whose place is that of the first") {
    stream.send({kP, 0, 1, kBottom});
    stream.send_units({stream.unit({kP, 1, 2, kTop}), stream.unit({kP, 1, 5, kBottom})});
    CHECK(traits(stream.send_units({recovery_point(0, true), stream.unit({kI, 2, 4})})) ==
          "start reference shown");
  }
  SUBCASE("but a field without a partner is irregular") {
    CHECK(traits(stream.send({kP, 1, 2, kTop})) == "reference shown irregular");
  }
}

TEST_CASE("what does not come out as one frame for a packet is irregular") {
  Stream stream;
  const Bytes second_slice = stream.unit({.kind = kIdr, .first_macroblock = 10});
  CHECK_FALSE(stream.send_units({stream.unit({kIdr}), second_slice}).is_irregular);
  SUBCASE("two frames") {
    CHECK(stream.send_units({stream.unit({kP, 1, 2}), stream.unit({kP, 2, 4})}).is_irregular);
  }
  SUBCASE("slices in packets of their own") {
    CHECK_FALSE(stream.send({kP, 1, 2}).is_irregular);
    CHECK(stream.send({kP, 1, 2, kFrame, 10}).is_irregular);
  }
  SUBCASE("a reset of the order") {
    CHECK(stream.send({kP, 1, 2, kFrame, 0, true}).is_irregular);
  }
  SUBCASE("film grain") {
    const Bytes note = nal_unit({6}, sei_message(19, {0x40}));
    CHECK(stream.send_units({note, stream.unit({kP, 1, 2})}).is_irregular);
  }
}

TEST_CASE("the cropping window counts chroma samples, and the rows of a field") {
  const auto size = [](const Sequence& sequence) { return size_of(Stream(sequence).send({kIdr})); };
  CHECK(size({}) == "320x192");
  CHECK(size({.chroma_format = 0, .crop = {0, 3, 1, 4}}) == "317x187");
  CHECK(size({.chroma_format = 1, .crop = {0, 3, 1, 4}}) == "314x182");
  CHECK(size({.chroma_format = 2, .crop = {0, 3, 1, 4}}) == "314x187");
  CHECK(size({.chroma_format = 3, .crop = {0, 3, 1, 4}}) == "317x187");
  CHECK(size({.allows_fields = true, .crop = {0, 3, 1, 4}}) == "314x172");
  CHECK(size({.crop = {1, 0, 0, 0}}) == "0x0");  // only decoding can tell
  CHECK(Stream({.crop = {0, 0, 50, 47}}).send({kIdr}).is_broken);
  CHECK(Stream({.crop = {80, 81, 0, 0}}).send({kIdr}).is_broken);
}

TEST_CASE("only parameter sets that differ are new headers") {
  Stream stream;
  CHECK_FALSE(stream.send_units({sps({}), pps(), stream.unit({kIdr})}).changes_headers);
  CHECK(stream.classifier->headers().empty());
  const Bytes wider = sps({.width_in_macroblocks = 40});
  const PacketFacts facts = stream.send_units({wider, stream.unit({kIdr})});
  CHECK(traits(facts) == "start reference shown new-headers");
  CHECK(size_of(facts) == "640x192");
  CHECK(stream.classifier->headers() == with_start_codes({wider, pps()}));
}

TEST_CASE("the note of an x264 whose bugs FFmpeg imitates is kept among the headers") {
  for (const std::string build : {"150", "151"}) {
    const std::string text = std::string(16, 'u') + "x264 - core " + build;
    const Bytes note = nal_unit({6}, sei_message(5, {text.begin(), text.end()}));
    Stream stream;
    stream.send_units({note, stream.unit({kIdr})});
    CHECK(stream.classifier->headers() == (build == "150" ? with_start_codes({note}) : Bytes{}));
  }
}

TEST_CASE("an avcC box gives the parameter sets and the size of lengths") {
  for (const uint8_t length_bytes : {1, 2, 4}) {
    const auto classifier = make_classifier(AV_CODEC_ID_H264, false);
    Bytes packet = with_lengths(length_bytes, {Stream().unit({kIdr})});
    classifier->configure(join({{1, 100, 0, 30, static_cast<uint8_t>(0xfb + length_bytes), 0xe1},
                                with_lengths(2, {sps({})}),
                                {1},
                                with_lengths(2, {pps()})}));
    CHECK(traits(classifier->inspect(packet)) == "start reference shown");
    packet[length_bytes - 1] += 1;
    CHECK(traits(classifier->inspect(packet)) == "broken");
  }
}

TEST_CASE("a slice without its parameter sets is broken") {
  const Bytes packet = with_start_codes({Stream().unit({kIdr})});
  CHECK(traits(make_classifier(AV_CODEC_ID_H264, false)->inspect(packet)) == "broken");
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
