#include "audio/channel_picker.h"

#include <functional>

namespace avdec {

void ChannelPicker::write(const AVFrame& frame, int offset, int count) {
  if (frame.ch_layout.nb_channels != stream_channels_) {
    mixed_.resize(static_cast<size_t>(count) * stream_channels_);
    mixer_.mix(frame, offset, count, mixed_.data(), count);
    return write_mono(mixed_.data() + ptrdiff_t{channel_} * count, AV_SAMPLE_FMT_FLT, count);
  }
  with_sample_type(frame.format, [&]<typename Sample>(Sample) {
    picked_.resize(count * sizeof(Sample));
    auto* samples = reinterpret_cast<Sample*>(picked_.data());
    copy_channel<Sample>(frame, channel_, offset, count, samples, std::identity());
  });
  write_mono(picked_.data(), frame.format, count);
}

void ChannelPicker::write_mono(void* samples, int format, int count) {
  auto* plane = static_cast<uint8_t*>(samples);
  AVFrame mono{};
  mono.format = format;
  mono.ch_layout.nb_channels = 1;
  mono.extended_data = &plane;
  sink_.write(mono, 0, count);
}

}  // namespace avdec
