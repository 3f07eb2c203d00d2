#include "audio/silencer.h"

#include <algorithm>

namespace avdec {
namespace {

// Knows how far a read came before it threw.
struct CountingSink final : SampleSink {
  CountingSink(SampleSink& sink, int64_t first) : sink(sink), next_sample(first) {}

  void write(const AVFrame& frame, int offset, int count) override {
    sink.write(frame, offset, count);
    next_sample += count;
  }

  void write_silence_until(int64_t end) {
    constexpr int kLength = 1024;
    float zeros[kLength] = {};
    auto* plane = reinterpret_cast<uint8_t*>(zeros);
    AVFrame frame{};
    frame.format = AV_SAMPLE_FMT_FLT;
    frame.ch_layout.nb_channels = 1;
    frame.extended_data = &plane;
    while (next_sample < end) {
      write(frame, 0, static_cast<int>(std::min<int64_t>(kLength, end - next_sample)));
    }
  }

  SampleSink& sink;
  int64_t next_sample;
};

}  // namespace

SampleRanges read_silencing(SampleSource& source, int64_t first, int64_t count, bool precise,
                            SampleSink& sink) {
  const int64_t end = first + count;
  CountingSink counter(sink, first);
  SampleRanges silenced;
  for (int64_t stop = end; counter.next_sample < end;) {
    try {
      source.read(counter.next_sample, stop - counter.next_sample, precise, counter);
      stop = end;
    } catch (const DamagedSamples& damage) {
      const int64_t next = counter.next_sample;
      // A source may refuse before it has written the good samples in front.
      if (next < damage.first && damage.first < stop) {
        stop = damage.first;
        continue;
      }
      if (next < damage.first || damage.end <= next) throw;
      counter.write_silence_until(std::min(damage.end, end));
      if (silenced.empty() || silenced.back().second < next) silenced.emplace_back(next, next);
      silenced.back().second = counter.next_sample;
      stop = end;
    }
  }
  return silenced;
}

}  // namespace avdec
