// Turns decoded frames of any format into float planes with a fixed number of channels.
#pragma once

#include <vector>

#include "ffmpeg/handles.h"

namespace avdec {

enum class Mix {
  // One channel is the average of all, mono is copied to every channel, and other layouts get
  // libswresample's matrix, scaled so that it cannot clip.
  kAverage,
  // libswresample's matrix for floats, which can pass 1. Layouts that it refuses are an error.
  kSpeakers,
};

// Integers are scaled to [-1, 1).
class ChannelMixer {
 public:
  ChannelMixer(int channels, Mix mix) : channels_(channels), mix_(mix) {}

  // Channel c of the result starts at target[c * stride].
  void mix(const AVFrame& frame, int offset, int count, float* target, ptrdiff_t stride);

 private:
  void choose_weights(const AVChannelLayout& layout);

  int channels_;
  Mix mix_;
  int source_channels_ = 0;
  uint64_t source_mask_ = 0;
  std::vector<float> weights_;  // one row for each channel of the result
  std::vector<float> plane_;
};

// Calls `visit` with a zero of the type in which the format stores a sample.
template <typename Visit>
void with_sample_type(int format, Visit visit) {
  switch (ff::av_get_packed_sample_fmt(static_cast<AVSampleFormat>(format))) {
    case AV_SAMPLE_FMT_U8:
      return visit(uint8_t{});
    case AV_SAMPLE_FMT_S16:
      return visit(int16_t{});
    case AV_SAMPLE_FMT_S32:
      return visit(int32_t{});
    case AV_SAMPLE_FMT_S64:
      return visit(int64_t{});
    case AV_SAMPLE_FMT_DBL:
      return visit(double{});
    default:
      return visit(float{});
  }
}

// Where the samples of one channel of a frame lie, from an offset on.
template <typename Sample>
struct ChannelSamples {
  ChannelSamples(const AVFrame& frame, int channel, int offset) {
    const bool is_planar = ff::av_sample_fmt_is_planar(static_cast<AVSampleFormat>(frame.format));
    step = is_planar ? 1 : frame.ch_layout.nb_channels;
    first = reinterpret_cast<const Sample*>(frame.extended_data[is_planar ? channel : 0]) +
            offset * step + (is_planar ? 0 : channel);
  }

  const Sample* first;
  ptrdiff_t step;
};

// Stores convert(sample) for `count` samples of one channel of a frame.
template <typename Sample, typename Target, typename Convert>
void copy_channel(const AVFrame& frame, int channel, int offset, int count,
                  Target* __restrict target, Convert convert) {
  const auto [source, step] = ChannelSamples<Sample>(frame, channel, offset);
  // The compiler vectorises only a step that it knows.
  if (step == 1) {
    for (ptrdiff_t i = 0; i < count; ++i) target[i] = convert(source[i]);
  } else if (step == 2) {
    for (ptrdiff_t i = 0; i < count; ++i) target[i] = convert(source[2 * i]);
  } else {
    for (ptrdiff_t i = 0; i < count; ++i) target[i] = convert(source[step * i]);
  }
}

// The same for every channel. Channel c starts at target[c * stride].
template <typename Sample, typename Target, typename Convert>
void copy_channels(const AVFrame& frame, int offset, int count, Target* target, ptrdiff_t stride,
                   Convert convert) {
  const auto [source, step] = ChannelSamples<Sample>(frame, 0, offset);
  if (step == 2) {  // in one pass
    for (ptrdiff_t i = 0; i < count; ++i) {
      target[i] = convert(source[2 * i]);
      target[stride + i] = convert(source[2 * i + 1]);
    }
    return;
  }
  for (int c = 0; c < frame.ch_layout.nb_channels; ++c) {
    copy_channel<Sample>(frame, c, offset, count, target + c * stride, convert);
  }
}

}  // namespace avdec
