// Headers are written from the VP9 specification, 6.2 and annex B.
#include <doctest/doctest.h>

#include "ffmpeg/classifier_choice.h"
#include "packets.h"

namespace avdec {
namespace {

BitWriter frame_of_profile(int profile) {
  return BitWriter().bits(2, 2).flag(profile & 1).flag(profile & 2).bits(profile == 3, 0);
}

Bytes keyframe(int profile = 0, bool is_rgb = false) {
  BitWriter out = frame_of_profile(profile);
  out.flag(false).flag(false).flag(true).flag(false).bits(24, 0x498342);
  if (profile >= 2) out.flag(false);
  out.bits(3, is_rgb ? 7 : 2);
  if (!is_rgb) out.flag(false);
  if (profile == 1 || profile == 3) out.bits(is_rgb ? 1 : 3, 0);
  return out.bits(16, 320 - 1).bits(16, 192 - 1).bytes();
}

Bytes inter_frame(bool is_shown) {
  return frame_of_profile(0).flag(false).flag(true).flag(is_shown).bits(17, 0).bytes();
}

Bytes superframe(const Bytes& first, const Bytes& second) {
  constexpr uint8_t kMarker = 0b110'01'001;  // two frames, with sizes of two bytes
  const auto size = [](const Bytes& frame) { return Bytes{static_cast<uint8_t>(frame.size()), 0}; };
  return join({first, second, {kMarker}, size(first), size(second), {kMarker}});
}

PacketFacts inspect(const Bytes& packet) {
  return make_classifier(AV_CODEC_ID_VP9, false)->inspect(packet);
}

TEST_SUITE_BEGIN("VP9");

TEST_CASE("a keyframe is a start and has a size, in each profile") {
  for (const Bytes& packet :
       {keyframe(0), keyframe(1), keyframe(2), keyframe(3), keyframe(1, true), keyframe(3, true)}) {
    CHECK(traits(inspect(packet)) == "start reference shown");
    CHECK(size_of(inspect(packet)) == "320x192");
  }
}

TEST_CASE("no frame can be left out") {
  CHECK(traits(inspect(inter_frame(true))) == "reference shown");
  CHECK(traits(inspect(inter_frame(false))) == "reference");
  CHECK(traits(inspect(frame_of_profile(0).flag(true).bits(3, 4).bytes())) == "reference shown");
}

TEST_CASE("a superframe is regular if it shows one frame") {
  CHECK(traits(inspect(superframe(inter_frame(false), inter_frame(true)))) == "reference shown");
  CHECK(traits(inspect(superframe(inter_frame(false), keyframe()))) == "reference shown");
  CHECK(inspect(superframe(inter_frame(true), inter_frame(true))).is_irregular);
}

TEST_CASE("what cannot be parsed is broken") {
  Bytes cut = keyframe(), altered = keyframe();
  Bytes overlong = superframe(inter_frame(false), inter_frame(true));
  cut.pop_back();
  altered[2] ^= 1;
  overlong.end()[-3] += 1;
  CHECK(traits(inspect(cut)) == "broken");
  CHECK(traits(inspect(altered)) == "broken");
  CHECK(traits(inspect(overlong)) == "broken");
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
