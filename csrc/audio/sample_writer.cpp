#include "audio/sample_writer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <type_traits>

#include "base/error.h"

namespace avdec {
namespace {

template <typename Sample>
Sample from_float(float value) {
  if constexpr (std::is_same_v<Sample, uint8_t>) {
    return static_cast<uint8_t>(from_float<int8_t>(value) + 128);
  } else if constexpr (std::is_integral_v<Sample>) {
    using Range = std::numeric_limits<Sample>;
    const double scaled = std::nearbyint(value * -static_cast<double>(Range::min()));
    if (scaled >= static_cast<double>(Range::max())) return Range::max();
    return scaled > static_cast<double>(Range::min()) ? static_cast<Sample>(scaled) : Range::min();
  } else {
    return value;
  }
}

}  // namespace

void SampleWriter::write(const AVFrame& frame, int offset, int count) {
  require_room(count);
  const auto format = ff::av_get_packed_sample_fmt(static_cast<AVSampleFormat>(frame.format));
  if (target_.sample_format == AV_SAMPLE_FMT_FLT) {
    mixer_.mix(frame, offset, count, next<float>(0), target_.stride);
    written_ += count;
  } else if (format == target_.sample_format && frame.ch_layout.nb_channels == target_.channels) {
    with_sample_type(format, [&]<typename Sample>(Sample) {
      for (int c = 0; c < target_.channels; ++c) {
        copy_channel<Sample>(frame, c, offset, count, next<Sample>(c), std::identity());
      }
    });
    written_ += count;
  } else {
    mixed_.resize(static_cast<size_t>(count) * target_.channels);
    mixer_.mix(frame, offset, count, mixed_.data(), count);
    write_floats(mixed_.data(), count, count);
  }
}

void SampleWriter::write_floats(const float* planes, ptrdiff_t stride, int count) {
  require_room(count);
  with_sample_type(target_.sample_format, [&]<typename Sample>(Sample) {
    for (int c = 0; c < target_.channels; ++c) {
      const float* plane = planes + c * stride;
      std::transform(plane, plane + count, next<Sample>(c),
                     [](float value) { return from_float<Sample>(value); });
    }
  });
  written_ += count;
}

void SampleWriter::require_room(int count) const {
  if (count > room()) throw Error(ErrorKind::kInternal, "more samples came than were asked for");
}

}  // namespace avdec
