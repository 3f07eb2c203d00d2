// Headers are written from ITU-T H.262, 6.2.
#include <doctest/doctest.h>

#include "ffmpeg/classifier_choice.h"
#include "packets.h"

namespace avdec {
namespace {

enum Type { kI = 1, kP = 2, kB = 3 };
enum Structure { kTop = 1, kBottom = 2, kFrame = 3 };

Bytes sequence(int width = 352, int bit_rate = 1000) {
  BitWriter out;
  out.bits(8, 0xb3).bits(12, width).bits(12, 288).bits(4, 1).bits(4, 3);
  return with_start_codes({out.bits(18, bit_rate).flag(true).bits(10, 20).bits(3, 0).bytes()});
}

// Its header, its coding extension and one slice.
Bytes picture(Type type, Structure structure = kFrame) {
  return with_start_codes(
      {BitWriter().bits(8, 0).bits(10, 5).bits(3, type).bits(16, 0xffff).bytes(),
       BitWriter().bits(8, 0xb5).bits(4, 8).bits(16, 0xffff).bits(2, 0).bits(2, structure).bytes(),
       {0x01, 0x13, 0xf8}});
}

// A classifier that has seen a keyframe.
struct Stream {
  PacketFacts send(std::initializer_list<Bytes> parts) { return classifier->inspect(join(parts)); }

  const std::unique_ptr<Classifier> classifier = make_classifier(AV_CODEC_ID_MPEG2VIDEO, false);
  const PacketFacts first = send({sequence(), picture(kI)});
};

TEST_SUITE_BEGIN("MPEG-2");

TEST_CASE_FIXTURE(Stream, "B pictures are no references, and come before the last one") {
  const PacketFacts p = send({picture(kP)}), b = send({picture(kB)}), next_b = send({picture(kB)});
  const PacketFacts i = send({picture(kI)});
  CHECK(traits(first) == "start reference shown");
  CHECK(size_of(first) == "352x288");
  CHECK(traits(p) == "reference shown");
  CHECK(traits(b) == "shown");
  CHECK(traits(i) == "start reference shown");
  CHECK(first.display_order < b.display_order);
  CHECK(b.display_order <= next_b.display_order);
  CHECK(next_b.display_order < p.display_order);
  CHECK(p.display_order < i.display_order);
}

TEST_CASE("an I picture is no start without a sequence header") {
  const auto classifier = make_classifier(AV_CODEC_ID_MPEG1VIDEO, false);
  CHECK_FALSE(classifier->inspect(picture(kI)).is_start);
  classifier->configure(sequence());
  CHECK(classifier->inspect(picture(kI)).is_start);
}

TEST_CASE_FIXTURE(Stream, "nor is it while a picture's own quantiser matrices are in force") {
  const Bytes matrices = with_start_codes({join({{0xb5, 0x38}, Bytes(64, 0x80)})});
  CHECK(traits(send({picture(kP), matrices})) == "reference shown new-headers");
  CHECK_FALSE(send({picture(kI)}).is_start);
  CHECK(send({sequence(), picture(kI)}).is_start);
}

TEST_CASE_FIXTURE(Stream, "a packet is regular if it holds two fields") {
  CHECK(traits(send({picture(kI, kTop), picture(kP, kBottom)})) == "start reference shown");
  CHECK(send({picture(kP, kTop)}).is_irregular);
  CHECK(send({picture(kP), picture(kP)}).is_irregular);
}

TEST_CASE_FIXTURE(Stream, "a new sequence header is irregular only if the layout changes") {
  CHECK(traits(send({sequence()})) == "");
  CHECK(traits(send({sequence(352, 2000)})) == "new-headers");
  CHECK(traits(send({sequence(720)})) == "new-headers irregular");
  CHECK(classifier->headers() == sequence(720));
}

TEST_CASE_FIXTURE(Stream, "a picture needs both its header and slices") {
  const Bytes whole = picture(kP);
  CHECK(traits(send({{whole.begin(), whole.end() - 6}})) == "broken");
  CHECK(traits(send({{whole.end() - 6, whole.end()}})) == "broken");
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
