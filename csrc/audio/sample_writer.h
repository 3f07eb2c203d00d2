// Fills the caller's array with samples.
#pragma once

#include <vector>

#include "audio/channel_mixer.h"
#include "audio/sample_source.h"

namespace avdec {

// Room for `length` samples of each channel.
struct SamplePlanes {
  void* data;
  ptrdiff_t stride;  // samples from one channel to the next
  int channels;
  int64_t length;
  AVSampleFormat sample_format;  // the packed one of the element type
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

  // Channel c starts at planes[c * stride]. For an integer target they are rounded and clipped.
  void write_floats(const float* planes, ptrdiff_t stride, int count);

 private:
  template <typename Sample>
  Sample* next(int channel) const {
    return static_cast<Sample*>(target_.data) + channel * target_.stride + written_;
  }
  void require_room(int count) const;

  SamplePlanes target_;
  int64_t written_ = 0;
  ChannelMixer mixer_;
  std::vector<float> mixed_;
};

}  // namespace avdec
