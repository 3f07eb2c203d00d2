// A stream's decoded samples, numbered as a start-to-end decode yields them.
#pragma once

#include <exception>
#include <memory>
#include <vector>

#include "base/error.h"
#include "ffmpeg/handles.h"

namespace avdec {

struct AudioIndex;

// FFmpeg opens no decoder for more.
constexpr int kMostChannels = 512;

// Of the first decoded sample.
struct AudioFormat {
  int sample_rate = 0;
  int channels = 0;
  AVSampleFormat sample_format = AV_SAMPLE_FMT_NONE;
  double start_seconds = 0;  // on the container's clock
};

// Consecutive samples of one rate without a gap. The stream's first sample is second 0.
struct AudioSpan {
  int64_t first_sample;
  int64_t length;
  int sample_rate;
  double seconds;

  double end_seconds() const { return seconds + static_cast<double>(length) / sample_rate; }
};

// Takes samples in order, without holes. The format may differ from frame to frame.
class SampleSink {
 public:
  virtual ~SampleSink() = default;
  virtual void write(const AVFrame& frame, int offset, int count) = 0;
};

// A read has shown the spans to be wrong, and they have been put right: plan the request again.
struct PositionsChanged : std::exception {
  const char* what() const noexcept override { return "the audio's sample positions changed"; }
};

// Damage whose extent is known: no read can give a sample of [first, end).
struct DamagedSamples : Error {
  template <typename... Parts>
  DamagedSamples(int64_t first, int64_t end, const Parts&... parts)
      : Error(ErrorKind::kDamagedMedia, parts...), first(first), end(end) {}

  int64_t first;
  int64_t end;
};

// Stays usable after any method has thrown.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  virtual AudioFormat format() = 0;
  virtual double duration() = 0;

  // At least one; together they hold every sample.
  virtual std::vector<AudioSpan> spans() = 0;

  // Writes all of a non-empty range that lies within the spans, or throws.
  virtual void read(int64_t first, int64_t count, bool precise, SampleSink& sink) = 0;

  // What is worth keeping for another reader of the stream, if anything.
  virtual std::shared_ptr<const AudioIndex> index() const { return nullptr; }
};

}  // namespace avdec
