#include "audio/uncoded_channels.h"

#include <cstring>

namespace avdec {
namespace {

// A signalling NaN, which no arithmetic gives.
constexpr uint32_t kMark = 0x7fa5'5a5a;

int markable_channels(const AVFrame& frame) {
  return frame.format == AV_SAMPLE_FMT_FLTP ? frame.ch_layout.nb_channels : 0;
}

}  // namespace

int get_marked_buffer(AVCodecContext* context, AVFrame* frame, int flags) {
  const int status = ff::avcodec_default_get_buffer2(context, frame, flags);
  for (int c = 0; status >= 0 && c < markable_channels(*frame); ++c) {
    std::memcpy(frame->extended_data[c], &kMark, sizeof kMark);
  }
  return status;
}

int repair_uncoded_channels(AVFrame& frame) {
  int coded = frame.ch_layout.nb_channels, last_coded = 0;
  for (int c = 0; c < markable_channels(frame); ++c) {
    if (std::memcmp(frame.extended_data[c], &kMark, sizeof kMark) == 0) {
      std::memset(frame.extended_data[c], 0, frame.nb_samples * sizeof(float));
      --coded;
    } else {
      last_coded = c;
    }
  }
  if (coded == 1 && frame.ch_layout.nb_channels > 1) {
    frame.data[0] = frame.extended_data[0] = frame.extended_data[last_coded];
    ff::av_channel_layout_uninit(&frame.ch_layout);
    ff::av_channel_layout_default(&frame.ch_layout, 1);
  }
  return coded;
}

}  // namespace avdec
