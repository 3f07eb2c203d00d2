// Passes on one channel of a stream, as mono.
#pragma once

#include <vector>

#include "audio/channel_mixer.h"
#include "audio/sample_source.h"

namespace avdec {

// The channel is one of the `stream_channels` that the stream begins with. Frames with another
// number are first mixed to that, as in a read of all channels.
class ChannelPicker final : public SampleSink {
 public:
  ChannelPicker(int channel, int stream_channels, SampleSink& sink)
      : channel_(channel),
        stream_channels_(stream_channels),
        mixer_(stream_channels, Mix::kAverage),
        sink_(sink) {}

  void write(const AVFrame& frame, int offset, int count) override;

 private:
  void write_mono(void* samples, int format, int count);

  int channel_;
  int stream_channels_;
  ChannelMixer mixer_;
  SampleSink& sink_;
  std::vector<uint8_t> picked_;
  std::vector<float> mixed_;
};

}  // namespace avdec
