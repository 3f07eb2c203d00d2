// What holds for every codec.
#include <doctest/doctest.h>

#include "bitstream/order_history.h"
#include "ffmpeg/classifier_choice.h"
#include "packets.h"

namespace avdec {
namespace {

TEST_SUITE_BEGIN("classifier");

TEST_CASE("another codec has a classifier only if all its frames stand alone") {
  CHECK_FALSE(make_classifier(AV_CODEC_ID_THEORA, false));
  CHECK(traits(make_classifier(AV_CODEC_ID_MJPEG, true)->inspect(Bytes{1})) == "start shown");
}

TEST_CASE("a repeat of Fraps holds no picture, and MSS2's frames do not stand alone") {
  const auto fraps = make_classifier(AV_CODEC_ID_FRAPS, true);
  CHECK(fraps->inspect(Bytes{1, 0, 0, 0x80}).pictures.empty());
  CHECK(fraps->inspect(Bytes{5, 0, 0, 0x40, 0, 0, 0, 0}).pictures.empty());
  CHECK(traits(fraps->inspect(Bytes{1, 0, 0, 0, 9, 9, 9, 9})) == "start shown");
  CHECK(fraps->inspect(Bytes{1, 0, 0}).is_broken);
  CHECK_FALSE(make_classifier(AV_CODEC_ID_MSS2, true));
}

TEST_CASE("the blank bytes of an unfinished download are broken") {
  for (const AVCodecID codec :
       {AV_CODEC_ID_AV1, AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_MPEG2VIDEO,
        AV_CODEC_ID_MPEG4, AV_CODEC_ID_VP8, AV_CODEC_ID_VP9}) {
    CAPTURE(codec);
    CHECK(traits(make_classifier(codec, false)->inspect(Bytes(100))) == "broken");
    CHECK(make_classifier(codec, false)->inspect({}).is_broken);
  }
}

TEST_CASE("an order is revisited only if another came in between") {
  const auto has_revisit = [](std::initializer_list<int64_t> orders) {
    OrderHistory history;
    for (const int64_t order : orders) history.add(order);
    return history.has_revisit();
  };
  CHECK_FALSE(has_revisit({}));
  CHECK_FALSE(has_revisit({0, 0, 0}));
  CHECK_FALSE(has_revisit({2, 4, 3, 3, 6, 5, 5}));
  CHECK(has_revisit({0, 4, 2, 0}));
  CHECK(has_revisit({0, 4, 2, 8, 4, 10}));
}

TEST_CASE("a packet's second picture is the last, but takes no place") {
  OrderHistory history;
  history.add(-6);
  history.add(-8);
  CHECK(history.is_last(-8));
  CHECK_FALSE(history.is_last(-6));
  history.add_within_packet(-5);
  CHECK(history.is_last(-5));
  CHECK(history.highest() == -6);
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
