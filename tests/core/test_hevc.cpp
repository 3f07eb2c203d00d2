// Headers are written from ITU-T H.265, 7.3.
#include <doctest/doctest.h>

#include <array>

#include "ffmpeg/classifier_choice.h"
#include "packets.h"

namespace avdec {
namespace {

enum Type { kTrailN = 0, kTrailR = 1, kRaslN = 8, kBla = 16, kIdr = 19, kCra = 21 };

Bytes header(int type, int temporal_id = 0) {
  return BitWriter().flag(false).bits(6, type).bits(6, 0).bits(3, temporal_id + 1).bytes();
}

// With four bits of the order count.
struct Sequence {
  int highest_temporal_id = 0;
  int chroma_format = 1;
  int width = 320;
  std::array<int, 4> crop{};  // left, right, top, bottom
  int reordered_count = 2;
};

Bytes sps(const Sequence& sequence) {
  BitWriter out;
  out.bits(4, 0).bits(3, sequence.highest_temporal_id).flag(true);
  out.bits(8, 1).bits(32, 0x60000000).bits(48, 0).bits(8, 93);             // Main, level 3.1
  if (sequence.highest_temporal_id > 0) out.bits(16, 0x4000).bits(8, 90);  // a level for layer 0
  out.golomb(0).golomb(sequence.chroma_format);
  if (sequence.chroma_format == 3) out.flag(false);
  const bool crops = sequence.crop != std::array<int, 4>{};
  out.golomb(sequence.width).golomb(192).flag(crops);
  for (int side = 0; crops && side < 4; ++side) out.golomb(sequence.crop[side]);
  out.golomb(0).golomb(0).golomb(0).flag(false);
  return nal_unit(header(33), out.golomb(4).golomb(sequence.reordered_count).golomb(0));
}

// Slices have two extra bits and an output flag.
Bytes pps() {
  return nal_unit(header(34), BitWriter().golomb(0).golomb(0).flag(false).flag(true).bits(3, 2));
}

struct Picture {
  Type type;
  int order = 0;
  int temporal_id = 0;
  bool is_output = true;
  bool drops_prior_pictures = false;
};

Bytes slice(const Picture& picture) {
  BitWriter out;
  out.flag(true);
  if (picture.type >= kBla) out.flag(picture.drops_prior_pictures);
  out.golomb(0).bits(2, 0).golomb(picture.type >= kBla ? 2 : 0).flag(picture.is_output);
  if (picture.type != kIdr) out.bits(4, picture.order % 16);
  return nal_unit(header(picture.type, picture.temporal_id), out);
}

// A classifier that has been given the parameter sets.
class Stream {
 public:
  explicit Stream(const Sequence& sequence = {}) {
    classifier->configure(with_start_codes({sps(sequence), pps()}));
  }

  PacketFacts send_units(std::initializer_list<Bytes> units) {
    return classifier->inspect(with_start_codes(units));
  }
  PacketFacts send(const Picture& picture) { return send_units({slice(picture)}); }

  Orders orders_of(std::initializer_list<Picture> pictures) { return send_all(*this, pictures); }

  const std::unique_ptr<Classifier> classifier = make_classifier(AV_CODEC_ID_HEVC, false);
};

TEST_SUITE_BEGIN("HEVC");

TEST_CASE("the type of the unit tells starts and references") {
  Stream stream;
  CHECK(traits(stream.send({kIdr})) == "start reference shown");
  CHECK(traits(stream.send({kTrailR, 2})) == "reference shown");
  CHECK(traits(stream.send({kTrailN, 1})) == "shown");
  CHECK(traits(stream.send({kCra, 4})) == "start reference shown");
  CHECK(traits(stream.send({kRaslN, 3})) == "shown");
  CHECK(traits(stream.send({.type = kTrailR, .order = 7, .is_output = false})) == "reference");
}

TEST_CASE("a picture that its own sub-layer does not use is a reference for a higher one") {
  Stream stream({.highest_temporal_id = 1});
  stream.send({kIdr});
  CHECK(traits(stream.send({kTrailN, 2, 0})) == "reference shown");
  CHECK(traits(stream.send({kTrailN, 1, 1})) == "shown");
}

TEST_CASE("a packet that ends a sequence must reach the decoder") {
  Stream stream;
  stream.send({kIdr});
  CHECK(traits(stream.send_units({slice({kTrailN, 1}), header(36)})) == "reference shown");
}

TEST_CASE("orders count on from the last reference of the lowest sub-layer") {
  // Each step to a reference is 7 or 8, so counting from a picture in between would go backwards.
  CHECK(Stream({.highest_temporal_id = 1})
            .orders_of({{kIdr},
                        {kTrailR, 7},
                        {kTrailN, 1},
                        {kTrailR, 15},
                        {kTrailR, 9, 1},
                        {kCra, 22},
                        {kRaslN, 16},
                        {kTrailR, 29}}) == Orders{0, 7, 1, 15, 9, 22, 16, 29});
}

TEST_CASE("an IDR picture is shown after all that came before, and frees their orders") {
  Stream stream;
  const Orders orders = stream.orders_of({{kIdr}, {kTrailR, 7}, {kIdr}});
  CHECK(orders[2] > orders[1]);
  CHECK(traits(stream.send({kIdr})) == "start reference shown");
  CHECK(traits(stream.send({kCra, 3})) == "start reference shown");
}

TEST_CASE("a splice is irregular") {
  Stream stream;
  stream.orders_of({{kIdr}, {kTrailR, 6}, {kTrailR, 2}});
  SUBCASE("a broken link") {
    CHECK(stream.send({kBla, 8}).is_irregular);
  }
  SUBCASE("an open GOP after the end of a sequence") {
    stream.send_units({header(36)});
    CHECK(stream.send({kCra, 8}).is_irregular);
  }
  SUBCASE("an open GOP that goes back") {
    CHECK(stream.send({kCra, 6}).is_irregular);
  }
  SUBCASE("the same order twice") {
    CHECK(stream.send({kTrailR, 2}).is_irregular);
  }
  SUBCASE("but not where damage explains it") {
    CHECK(traits(stream.classifier->inspect(Bytes(20))) == "broken");
    CHECK_FALSE(stream.send({kTrailR, 2}).is_irregular);
    CHECK_FALSE(stream.send({kCra, 6}).is_irregular);
  }
}

TEST_CASE("an open GOP after missing pictures is irregular, once its leading pictures are over") {
  for (const int key_order : {8, 10}) {
    Stream stream;
    stream.orders_of(
        {{kIdr}, {kTrailR, 4}, {kTrailN, 2}, {kCra, key_order}, {kRaslN, key_order - 2}});
    CHECK(stream.send({kTrailR, 12}).is_irregular == (key_order == 10));
  }
}

TEST_CASE("dropping prior pictures matters only where some may be waiting") {
  for (const int reordered_count : {0, 2}) {
    Stream stream({.reordered_count = reordered_count});
    CHECK_FALSE(stream.send({.type = kIdr, .drops_prior_pictures = true}).is_irregular);
    CHECK(stream.send({.type = kIdr, .drops_prior_pictures = true}).is_irregular ==
          (reordered_count > 0));
  }
}

TEST_CASE("a leading picture without its keyframe follows a loss") {
  Stream stream;
  stream.orders_of({{kIdr}, {kTrailR, 2}});
  CHECK(traits(stream.send({kRaslN, 4})) == "shown after-loss");
}

TEST_CASE("two pictures in a packet are irregular, and so is film grain") {
  CHECK(Stream().send_units({slice({kIdr}), slice({kTrailR, 1})}).is_irregular);
  const Bytes note = nal_unit(header(39), sei_message(19, {0x40}));
  CHECK(Stream().send_units({note, slice({kIdr})}).is_irregular);
}

TEST_CASE("the cropping window counts chroma samples") {
  const auto size = [](const Sequence& sequence) { return size_of(Stream(sequence).send({kIdr})); };
  CHECK(size({}) == "320x192");
  CHECK(size({.chroma_format = 0, .crop = {0, 3, 1, 4}}) == "317x187");
  CHECK(size({.chroma_format = 1, .crop = {0, 3, 1, 4}}) == "314x182");
  CHECK(size({.chroma_format = 2, .crop = {0, 3, 1, 4}}) == "314x187");
  CHECK(size({.chroma_format = 3, .crop = {0, 3, 1, 4}}) == "317x187");
  CHECK(size({.crop = {1, 0, 0, 0}}) == "0x0");  // only decoding can tell
  CHECK(Stream({.crop = {0, 161, 0, 0}}).send({kIdr}).is_broken);
}

TEST_CASE("a new sequence parameter set voids the picture parameter sets that build on the old") {
  Stream stream;
  CHECK_FALSE(stream.send_units({sps({}), pps()}).changes_headers);
  CHECK(stream.classifier->headers().empty());
  const Bytes wider = sps({.width = 640});
  CHECK(traits(stream.send_units({wider})) == "new-headers");
  CHECK(stream.classifier->headers() == with_start_codes({wider}));
  CHECK(size_of(stream.send_units({pps(), slice({kIdr})})) == "640x192");
  CHECK(stream.classifier->headers() == with_start_codes({wider, pps()}));
}

TEST_CASE("an hvcC box gives the parameter sets and the size of lengths") {
  const auto classifier = make_classifier(AV_CODEC_ID_HEVC, false);
  classifier->configure(join({{1, 1},
                              Bytes(19),
                              {0xfd, 2},  // lengths of two bytes, two arrays
                              {33, 0, 1},
                              with_lengths(2, {sps({})}),
                              {34, 0, 1},
                              with_lengths(2, {pps()})}));
  Bytes packet = with_lengths(2, {slice({kIdr})});
  CHECK(traits(classifier->inspect(packet)) == "start reference shown");
  packet[1] += 1;
  CHECK(traits(classifier->inspect(packet)) == "broken");
}

TEST_CASE("without_metadata drops the notes and nothing else") {
  const Bytes note = nal_unit(header(39), sei_message(5, {1, 2, 3}));
  const Bytes packet = with_start_codes({pps(), note, slice({kIdr}), header(37)});
  CHECK(Stream().classifier->without_metadata(packet) ==
        with_start_codes({pps(), slice({kIdr}), header(37)}));
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
