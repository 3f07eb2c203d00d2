#include "ffmpeg/classifier_choice.h"

namespace avdec {

std::unique_ptr<Classifier> make_classifier(AVCodecID codec, bool is_intra_only) {
  switch (codec) {
    case AV_CODEC_ID_AV1:
      return make_av1_classifier();
    case AV_CODEC_ID_FRAPS:
      return make_fraps_classifier();
    case AV_CODEC_ID_H264:
      return make_h264_classifier();
    case AV_CODEC_ID_HEVC:
      return make_hevc_classifier();
    case AV_CODEC_ID_MJPEG:
      return make_mjpeg_classifier();
    case AV_CODEC_ID_MPEG1VIDEO:
    case AV_CODEC_ID_MPEG2VIDEO:
      return make_mpeg2_classifier();
    case AV_CODEC_ID_MPEG4:
      return make_mpeg4_classifier();
    case AV_CODEC_ID_MSS2:  // FFmpeg lists it as intra-only, which it is not
      return nullptr;
    case AV_CODEC_ID_VP8:
      return make_vp8_classifier();
    case AV_CODEC_ID_VP9:
      return make_vp9_classifier();
    default:
      return is_intra_only ? make_intra_classifier() : nullptr;
  }
}

}  // namespace avdec
