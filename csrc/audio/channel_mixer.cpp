#include "audio/channel_mixer.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <type_traits>

#include "audio/sample_kernels.h"
#include "base/error.h"

namespace avdec {
namespace {

// swr_build_matrix2 works on a matrix of this size whatever the layouts.
constexpr int kMatrixSide = 64;

template <typename Sample>
float to_float(Sample sample) {
  if constexpr (std::is_same_v<Sample, uint8_t>) {
    return static_cast<float>(sample - 128) * (1.0f / 128);
  } else if constexpr (std::is_integral_v<Sample>) {
    constexpr float kScale = -1.0f / static_cast<float>(std::numeric_limits<Sample>::min());
    return static_cast<float>(sample) * kScale;
  } else {
    return static_cast<float>(sample);
  }
}

void channel_to_float(const AVFrame& frame, int channel, int offset, int count, float* target) {
  with_sample_type(frame.format, [&]<typename Sample>(Sample) {
    copy_channel<Sample>(frame, channel, offset, count, target,
                         [](Sample sample) { return to_float(sample); });
  });
}

void channels_to_float(const AVFrame& frame, int offset, int count, float* target,
                       ptrdiff_t stride) {
  const int channels = frame.ch_layout.nb_channels;
  const SampleKernels& kernels = fastest_sample_kernels();
  const auto plane = [&](int c) { return ChannelSamples<int16_t>(frame, c, offset).first; };
  if (frame.format == AV_SAMPLE_FMT_S16 && channels == 2) {
    return kernels.from_int16_pairs(target, target + stride, plane(0), count);
  }
  if (frame.format == AV_SAMPLE_FMT_S16P || (frame.format == AV_SAMPLE_FMT_S16 && channels == 1)) {
    for (int c = 0; c < channels; ++c) kernels.from_int16(target + c * stride, plane(c), count);
    return;
  }
  with_sample_type(frame.format, [&]<typename Sample>(Sample) {
    copy_channels<Sample>(frame, offset, count, target, stride,
                          [](Sample sample) { return to_float(sample); });
  });
}

// In one pass. The sum starts from 0, as that of more channels does, which shows in a zero's sign.
template <typename Sample>
void add_stereo(const AVFrame& frame, int offset, int count, float left_weight, float right_weight,
                float* __restrict target) {
  const auto sum = [=](Sample left, Sample right) {
    return 0.0f + left_weight * to_float(left) + right_weight * to_float(right);
  };
  const auto [left, step] = ChannelSamples<Sample>(frame, 0, offset);
  if (step == 2) {
    for (ptrdiff_t i = 0; i < count; ++i) target[i] = sum(left[2 * i], left[2 * i + 1]);
  } else {
    const Sample* right = ChannelSamples<Sample>(frame, 1, offset).first;
    for (ptrdiff_t i = 0; i < count; ++i) target[i] = sum(left[i], right[i]);
  }
}

// Empty where FFmpeg does not know the speakers of both layouts.
std::vector<double> speaker_matrix(const AVChannelLayout& layout, int channels, Mix mix) {
  AVChannelLayout from = layout;
  AVChannelLayout to{};
  if (mix == Mix::kSpeakers ? from.order == AV_CHANNEL_ORDER_UNSPEC
                            : from.order != AV_CHANNEL_ORDER_NATIVE) {
    from = {};
    ff::av_channel_layout_default(&from, layout.nb_channels);
  }
  ff::av_channel_layout_default(&to, channels);
  if (from.order == AV_CHANNEL_ORDER_UNSPEC || to.order != AV_CHANNEL_ORDER_NATIVE) return {};
  constexpr double kHalfPower = std::numbers::sqrt2 / 2;
  std::vector<double> matrix(kMatrixSide * kMatrixSide);
  const double most_gain = mix == Mix::kSpeakers ? std::numeric_limits<int>::max() : 1;
  const int status = ff::swr_build_matrix2(&from, &to, kHalfPower, kHalfPower, /*lfe_mix_level=*/0,
                                           most_gain, /*rematrix_volume=*/1, matrix.data(),
                                           kMatrixSide, AV_MATRIX_ENCODING_NONE, nullptr);
  if (status < 0) return {};
  return matrix;
}

}  // namespace

void ChannelMixer::mix(const AVFrame& frame, int offset, int count, float* target,
                       ptrdiff_t stride) {
  const int sources = frame.ch_layout.nb_channels;
  if (sources == channels_) return channels_to_float(frame, offset, count, target, stride);
  if (sources == 1 && mix_ == Mix::kAverage) {
    for (int c = 0; c < channels_; ++c)
      channel_to_float(frame, 0, offset, count, target + c * stride);
    return;
  }
  choose_weights(frame.ch_layout);
  if (sources == 2 && channels_ == 1 && weights_[0] != 0 && weights_[1] != 0) {
    return with_sample_type(frame.format, [&]<typename Sample>(Sample) {
      add_stereo<Sample>(frame, offset, count, weights_[0], weights_[1], target);
    });
  }
  plane_.resize(count);
  for (int c = 0; c < channels_; ++c) std::fill_n(target + c * stride, count, 0.0f);
  for (int source = 0; source < sources; ++source) {
    channel_to_float(frame, source, offset, count, plane_.data());
    for (int c = 0; c < channels_; ++c) {
      const float weight = weights_[c * sources + source];
      if (weight == 0) continue;
      float* sum = target + c * stride;
      for (int i = 0; i < count; ++i) sum[i] += weight * plane_[i];
    }
  }
}

void ChannelMixer::choose_weights(const AVChannelLayout& layout) {
  const int sources = layout.nb_channels;
  const uint64_t mask = layout.order == AV_CHANNEL_ORDER_NATIVE ? layout.u.mask : 0;
  if (sources == source_channels_ && mask == source_mask_) return;
  source_channels_ = sources;
  source_mask_ = mask;
  weights_.assign(static_cast<size_t>(channels_) * sources, 0.0f);
  const std::vector<double> matrix = channels_ == 1 && mix_ == Mix::kAverage
                                         ? std::vector<double>()
                                         : speaker_matrix(layout, channels_, mix_);
  if (matrix.empty() && mix_ == Mix::kSpeakers) {
    throw Error(ErrorKind::kInvalidMedia, "cannot mix ", sources, " channels into ", channels_,
                " by speaker position, because FFmpeg has no mixing matrix for these channel "
                "layouts; AVDecoder.audio(mix=\"average\") can mix them");
  }
  for (int c = 0; c < channels_; ++c) {
    float* row = &weights_[c * sources];
    if (!matrix.empty()) {
      std::copy_n(&matrix[c * kMatrixSide], sources, row);
      continue;
    }
    // Without speakers, the sources are dealt out in turn and each channel averages its own.
    const int first = c % sources;
    const int share = (sources - first + channels_ - 1) / channels_;
    for (int source = first; source < sources; source += channels_) row[source] = 1.0f / share;
  }
}

}  // namespace avdec
