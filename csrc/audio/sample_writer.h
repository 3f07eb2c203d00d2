// Fills the caller's array with samples.
#pragma once

#include <vector>

#include "audio/channel_mixer.h"
#include "audio/sample_kernels.h"
#include "audio/sample_source.h"

namespace avdec {

enum class AudioType { kUint8, kInt16, kInt32, kInt64, kFloat16, kBfloat16, kFloat32, kFloat64 };

int bytes_of(AudioType type);

// Room for `length` samples of each channel.
struct SamplePlanes {
  void* data;
  ptrdiff_t stride;  // samples from one channel to the next
  int channels;
  int64_t length;
  AudioType type;
  Mix mix;
};

class SampleWriter final : public SampleSink {
 public:
  explicit SampleWriter(const SamplePlanes& target)
      : target_(target), mixer_(target.channels, target.mix) {}

  int channels() const { return target_.channels; }
  Mix mix() const { return target_.mix; }
  int64_t room() const { return target_.length - written_; }

  void write(const AVFrame& frame, int offset, int count) override;

  // Channel c starts at planes[c * stride]. Each becomes the nearest value of the target's type.
  void write_floats(const float* planes, ptrdiff_t stride, int count);

 private:
  template <typename Sample>
  Sample* next(int channel) const {
    return static_cast<Sample*>(target_.data) + channel * target_.stride + written_;
  }
  void require_room(int count) const;

  SamplePlanes target_;
  int64_t written_ = 0;
  const SampleKernels& kernels_ = fastest_sample_kernels();
  ChannelMixer mixer_;
  std::vector<float> mixed_;
};

}  // namespace avdec
