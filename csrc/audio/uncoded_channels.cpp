#include "audio/uncoded_channels.h"

#include <algorithm>
#include <cstring>

#include "bitstream/bit_reader.h"
#include "ffmpeg/codec.h"

namespace avdec {
namespace {

// A signalling NaN, which no arithmetic gives.
constexpr uint32_t kMark = 0x7fa5'5a5a;

int markable_channels(const AVFrame& frame) {
  return frame.format == AV_SAMPLE_FMT_FLTP ? frame.ch_layout.nb_channels : 0;
}

void set_mark(AVFrame& frame, int channel) {
  std::memcpy(frame.extended_data[channel], &kMark, sizeof kMark);
}

bool has_mark(const AVFrame& frame, int channel) {
  return std::memcmp(frame.extended_data[channel], &kMark, sizeof kMark) == 0;
}

bool is_silent(const AVFrame& frame, int channel) {
  const auto* samples = reinterpret_cast<const float*>(frame.extended_data[channel]);
  return std::all_of(samples, samples + frame.nb_samples, [](float value) { return value == 0; });
}

// ISO/IEC 14496-3, 4.4.2.1. Encoders put their name in a fill element, before the first channel.
bool begins_with_single_channel(ByteView packet) {
  constexpr uint32_t kSingleChannel = 0, kFill = 6;
  BitReader reader(packet);
  uint32_t element;
  while ((element = reader.bits(3)) == kFill) {
    const uint32_t count = reader.bits(4);
    reader.skip(8 * (count == 15 ? count + reader.bits(8) - 1 : count));
  }
  return element == kSingleChannel && !reader.failed();
}

// 1.6.2.1: five bits of object type, four of sample rate and four for the layout. 0 if one of the
// first two is an escape, or the layout is stated elsewhere.
int layout_number(ByteView configuration) {
  BitReader reader(configuration);
  const int number = reader.bits(5) == 31 || reader.bits(4) == 15 ? 0 : reader.bits(4);
  return reader.failed() ? 0 : number;
}

}  // namespace

int get_marked_buffer(AVCodecContext* context, AVFrame* frame, int flags) {
  const int status = ff::avcodec_default_get_buffer2(context, frame, flags);
  for (int c = 0; status >= 0 && c < markable_channels(*frame); ++c) set_mark(*frame, c);
  return status;
}

void MarkRestorer::restore(AVFrame& frame, const AVPacket& packet, const AVCodecParameters& codec) {
  const int layout = codec.codec_id == AV_CODEC_ID_AAC ? layout_number(extradata_of(codec)) : 0;
  const bool begins_single = begins_with_single_channel(payload(packet));
  has_met_pair_ |= !begins_single;
  // Until then a mono configuration lacks nothing: a second channel is parametric stereo.
  if (layout < (has_met_pair_ ? 1 : 2)) return;
  const int channels = markable_channels(frame);
  int sounding = 0, last_sounding = 0;
  for (int c = 0; c < channels; ++c) {
    if (has_mark(frame, c)) return;
    if (!is_silent(frame, c)) {
      ++sounding;
      last_sounding = c;
    }
  }
  const bool may_be_mono = channels > 1 && sounding < 2 && begins_single;
  const bool followed_mono = std::exchange(follows_mono_, may_be_mono && is_mono(packet, codec));
  const bool was_dropped = followed_mono && sounding == 0;
  for (int c = 0; c < channels; ++c) {
    if (follows_mono_ ? c != last_sounding : was_dropped) set_mark(frame, c);
  }
}

bool MarkRestorer::is_mono(const AVPacket& packet, const AVCodecParameters& codec) {
  Bytes configuration(codec.extradata, codec.extradata + codec.extradata_size);
  configuration[1] = (configuration[1] & 0x87) | 1 << 3;  // layout 1
  if (configuration != mono_configuration_) {
    mono_decoder_ =
        open_codec(codec, [&](AVCodecContext& context) { set_extradata(context, configuration); });
    mono_configuration_ = std::move(configuration);
  }
  const Owned<AVFrame> frame = make_frame();
  const bool was_accepted =
      ff::avcodec_send_packet(mono_decoder_.get(), make_packet({payload(packet)}).get()) >= 0;
  while (ff::avcodec_receive_frame(mono_decoder_.get(), frame.get()) >= 0) continue;
  return was_accepted;
}

int repair_uncoded_channels(AVFrame& frame) {
  int coded = frame.ch_layout.nb_channels, last_coded = 0;
  for (int c = 0; c < markable_channels(frame); ++c) {
    if (has_mark(frame, c)) {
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
