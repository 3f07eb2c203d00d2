// Headers are written from ISO/IEC 14496-2, 6.2.
#include <doctest/doctest.h>

#include "ffmpeg/classifier_choice.h"
#include "packets.h"

namespace avdec {
namespace {

enum Type { kI, kP, kB };

// 32 ticks a second, the most that five bits can count.
Bytes layer(int width = 352) {
  BitWriter out;
  out.bits(8, 0x20).flag(false).bits(8, 1).flag(true).bits(4, 1).bits(3, 1);
  out.bits(4, 15).bits(8, 12).bits(8, 11).flag(true).bits(2, 1).flag(false).flag(false);
  out.bits(2, 0).flag(true).bits(16, 32).flag(true).flag(true).bits(5, 1);
  out.flag(true).bits(13, width).flag(true).bits(13, 288).flag(true);
  return with_start_codes({out.bytes()});
}

Bytes picture(Type type, bool is_coded = true) {
  BitWriter out;
  out.bits(8, 0xb6).bits(2, type).bits(2, 0b10).flag(true).bits(5, 6).flag(true).flag(is_coded);
  return with_start_codes({out.bits(4, 0b0111).bytes()});
}

Bytes user_data(uint8_t version) {
  return with_start_codes({{0xb2, 'X', 'v', 'i', 'D', version}});
}

// A classifier that has seen a keyframe.
struct Stream {
  PacketFacts send(std::initializer_list<Bytes> parts) { return classifier->inspect(join(parts)); }

  const std::unique_ptr<Classifier> classifier = make_classifier(AV_CODEC_ID_MPEG4, false);
  const PacketFacts first = send({layer(), user_data('1'), picture(kI)});
};

TEST_SUITE_BEGIN("MPEG-4");

TEST_CASE_FIXTURE(Stream, "a B picture is no reference, and comes before the last one") {
  const PacketFacts p = send({picture(kP)}), b = send({picture(kB)});
  CHECK(traits(first) == "start reference shown");
  CHECK(size_of(first) == "352x288");
  CHECK(traits(p) == "reference shown");
  CHECK(traits(b) == "shown");
  CHECK(first.display_order < b.display_order);
  CHECK(b.display_order < p.display_order);
}

TEST_CASE_FIXTURE(Stream, "packed and dropped frames are irregular, and so is a new layer") {
  CHECK(send({picture(kP), picture(kB)}).is_irregular);
  CHECK(send({picture(kP, false)}).is_irregular);
  CHECK(send({{0x7f}}).is_irregular);
  CHECK_FALSE(send({layer(), picture(kI)}).is_irregular);
  CHECK(send({layer(720), picture(kI)}).is_irregular);
}

TEST_CASE("a stream that begins without a keyframe is irregular") {
  for (const Type type : {kI, kP}) {
    const auto classifier = make_classifier(AV_CODEC_ID_MPEG4, false);
    classifier->configure(layer());
    CHECK(classifier->inspect(picture(type)).is_irregular == (type == kP));
  }
}

TEST_CASE_FIXTURE(Stream, "the headers name the encoder") {
  CHECK_FALSE(send({user_data('1'), picture(kI)}).changes_headers);
  CHECK(send({user_data('2'), picture(kI)}).changes_headers);
  CHECK(classifier->headers() == join({layer(), user_data('2')}));
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
