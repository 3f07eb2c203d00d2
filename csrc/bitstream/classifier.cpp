#include "bitstream/classifier.h"

#include <algorithm>

namespace avdec {
namespace {

class IntraClassifier final : public Classifier {
 public:
  PacketFacts inspect(ByteView packet) override {
    PacketFacts facts;
    facts.pictures = {whole_packet(packet, false)};
    facts.is_start = true;
    return facts;
  }
};

}  // namespace

int PacketFacts::shown_frames() const {
  return static_cast<int>(std::ranges::count(pictures, true, &CodedPicture::is_shown));
}

bool PacketFacts::is_reference() const {
  return std::ranges::any_of(pictures, &CodedPicture::writes);
}

std::unique_ptr<Classifier> make_classifier(AVCodecID codec, bool is_intra_only) {
  switch (codec) {
    case AV_CODEC_ID_AV1:
      return make_av1_classifier();
    case AV_CODEC_ID_H264:
      return make_h264_classifier();
    case AV_CODEC_ID_HEVC:
      return make_hevc_classifier();
    case AV_CODEC_ID_MPEG1VIDEO:
    case AV_CODEC_ID_MPEG2VIDEO:
      return make_mpeg2_classifier();
    case AV_CODEC_ID_MPEG4:
      return make_mpeg4_classifier();
    case AV_CODEC_ID_VP8:
      return make_vp8_classifier();
    case AV_CODEC_ID_VP9:
      return make_vp9_classifier();
    default:
      return is_intra_only ? std::make_unique<IntraClassifier>() : nullptr;
  }
}

}  // namespace avdec
