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
    if (std::isnan(value)) return 0;
    const double scaled = std::nearbyint(value * -static_cast<double>(Range::min()));
    if (scaled >= static_cast<double>(Range::max())) return Range::max();
    return scaled > static_cast<double>(Range::min()) ? static_cast<Sample>(scaled) : Range::min();
  } else {
    return value;
  }
}

// Calls `visit` with a zero of the type. That of the half floats is their bits.
template <typename Visit>
void with_audio_type(AudioType type, Visit visit) {
  switch (type) {
    case AudioType::kUint8:
      return visit(uint8_t{});
    case AudioType::kInt16:
      return visit(int16_t{});
    case AudioType::kInt32:
      return visit(int32_t{});
    case AudioType::kInt64:
      return visit(int64_t{});
    case AudioType::kFloat16:
    case AudioType::kBfloat16:
      return visit(uint16_t{});
    case AudioType::kFloat32:
      return visit(float{});
    case AudioType::kFloat64:
      return visit(double{});
  }
}

bool stores_as(int format, AudioType type) {
  bool is_same = false;
  with_sample_type(format, [&]<typename Stored>(Stored) {
    with_audio_type(type,
                    [&]<typename Sample>(Sample) { is_same = std::is_same_v<Stored, Sample>; });
  });
  return is_same;
}

}  // namespace

int bytes_of(AudioType type) {
  int bytes = 0;
  with_audio_type(type, [&](auto sample) { bytes = sizeof sample; });
  return bytes;
}

void SampleWriter::write(const AVFrame& frame, int offset, int count) {
  require_room(count);
  if (target_.type == AudioType::kFloat32) {
    mixer_.mix(frame, offset, count, next<float>(0), target_.stride);
    written_ += count;
  } else if (stores_as(frame.format, target_.type) &&
             frame.ch_layout.nb_channels == target_.channels) {
    with_sample_type(frame.format, [&]<typename Sample>(Sample) {
      copy_channels<Sample>(frame, offset, count, next<Sample>(0), target_.stride, std::identity());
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
  with_audio_type(target_.type, [&]<typename Sample>(Sample) {
    for (int c = 0; c < target_.channels; ++c) {
      const float* plane = planes + c * stride;
      if constexpr (std::is_same_v<Sample, int16_t>) {
        kernels_.to_int16(next<Sample>(c), plane, count);
      } else if constexpr (std::is_same_v<Sample, uint16_t>) {
        const bool is_ieee = target_.type == AudioType::kFloat16;
        (is_ieee ? kernels_.to_float16 : kernels_.to_bfloat16)(next<Sample>(c), plane, count);
      } else {
        std::transform(plane, plane + count, next<Sample>(c),
                       [](float value) { return from_float<Sample>(value); });
      }
    }
  });
  written_ += count;
}

void SampleWriter::require_room(int count) const {
  if (count > room()) throw Error(ErrorKind::kInternal, "more samples came than were asked for");
}

}  // namespace avdec
