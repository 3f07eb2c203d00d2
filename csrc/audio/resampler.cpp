#include "audio/resampler.h"

#include <algorithm>
#include <numeric>

#include "audio/spare_filters.h"
#include "base/error.h"

namespace avdec {
namespace {

constexpr int kChunkSamples = 4096;
// The filter grows with the ratio of the rates, which a header may make absurd.
constexpr int64_t kLargestReduction = 256;
// libswresample's filter has 32 taps over 0.97 of the lower rate. A margin longer than all of it
// keeps its handling of a first and a last block away from the wanted samples.
constexpr int64_t kMarginPerReduction = 40;
constexpr int kTapsPerReduction = 33;
constexpr int kMostPhases = 1024;

int64_t reduction_of(int from_rate, int to_rate) {
  return (int64_t{from_rate} + to_rate - 1) / to_rate;
}

// One chunk of float samples for each channel.
struct Chunk {
  explicit Chunk(int channels) : samples(static_cast<size_t>(channels) * kChunkSamples) {
    for (int c = 0; c < channels; ++c) {
      planes.push_back(reinterpret_cast<uint8_t*>(&samples[c * kChunkSamples]));
    }
  }
  std::vector<float> samples;
  std::vector<uint8_t*> planes;
};

// libswresample's filter, with the memory to run it.
class SwrFilter {
 public:
  explicit SwrFilter(const FilterKey& key) : input(key.channels), output(key.channels), key_(key) {
    AVChannelLayout layout{};
    layout.order = AV_CHANNEL_ORDER_UNSPEC;
    layout.nb_channels = key.channels;
    SwrContext* context = nullptr;
    const int status =
        ff::swr_alloc_set_opts2(&context, &layout, AV_SAMPLE_FMT_FLTP, key.to_rate, &layout,
                                AV_SAMPLE_FMT_FLTP, key.from_rate, 0, nullptr);
    context_.reset(context);
    check(status);
  }

  const FilterKey& key() const { return key_; }

  // An estimate. The context buffers about two more chunks.
  size_t size_bytes() const {
    const int phases = std::min(key_.to_rate / std::gcd(key_.from_rate, key_.to_rate), kMostPhases);
    const int64_t taps = kTapsPerReduction * reduction_of(key_.from_rate, key_.to_rate);
    return (phases * taps + 4 * input.samples.size()) * sizeof(float);
  }

  // swr_init forgets all the samples, but keeps a filter whose parameters have not changed.
  void restart() { check(ff::swr_init(context_.get())); }

  // From `input`, or with null for the end. Returns how many samples `output` then has.
  int convert(uint8_t* const* planes, int count) {
    const int made =
        ff::swr_convert(context_.get(), output.planes.data(), kChunkSamples, planes, count);
    check_allocation(made);
    return made;
  }

  Chunk input;
  Chunk output;

 private:
  void check(int status) const {
    if (status >= 0) return;
    throw Error(ErrorKind::kInvalidMedia, "cannot resample ", key_.channels, " channels from ",
                key_.from_rate, " Hz to ", key_.to_rate, " Hz: ", ff::describe(status));
  }

  FilterKey key_;
  Owned<SwrContext> context_;
};

constinit SpareFilters<SwrFilter> spare_swr_filters;

class ResamplingSink final : public SampleSink {
 public:
  ResamplingSink(SwrFilter& filter, int64_t unwanted, Watch& watch, SampleWriter& writer)
      : filter_(filter),
        mixer_(writer.channels(), writer.mix()),
        unwanted_(unwanted),
        watch_(watch),
        writer_(writer) {
    filter.restart();
  }

  void write(const AVFrame& frame, int offset, int count) override {
    for (int done = 0; done < count; done += kChunkSamples) {
      const int size = std::min(count - done, kChunkSamples);
      mixer_.mix(frame, offset + done, size, filter_.input.samples.data(), kChunkSamples);
      convert(filter_.input.planes.data(), size);
    }
  }

  // Flushing mirrors the last samples, which may leave the filter short of a few more.
  void finish() {
    convert(nullptr, 0);
    if (writer_.room() > 0) std::ranges::fill(filter_.input.samples, 0.0f);
    while (writer_.room() > 0) convert(filter_.input.planes.data(), kChunkSamples);
  }

 private:
  void convert(uint8_t* const* planes, int count) {
    int made = kChunkSamples;
    for (; made == kChunkSamples && writer_.room() > 0; count = 0) {
      watch_.check();
      made = filter_.convert(planes, count);
      const int dropped = static_cast<int>(std::min<int64_t>(unwanted_, made));
      unwanted_ -= dropped;
      writer_.write_floats(filter_.output.samples.data() + dropped, kChunkSamples,
                           static_cast<int>(std::min<int64_t>(made - dropped, writer_.room())));
    }
  }

  SwrFilter& filter_;
  ChannelMixer mixer_;
  int64_t unwanted_;
  Watch& watch_;
  SampleWriter& writer_;
};

}  // namespace

void check_reduction(int from_rate, int to_rate) {
  if (reduction_of(from_rate, to_rate) <= kLargestReduction) return;
  throw Error(ErrorKind::kLimit, "cannot resample from ", from_rate, " Hz to ", to_rate,
              " Hz: the sample rate can be reduced by at most a factor of ", kLargestReduction);
}

void read_resampled(const ReadSamples& read, const AudioSpan& span, int64_t first, int sample_rate,
                    Watch& watch, SampleWriter& writer) {
  const auto in_source = [&](int64_t sample) {
    return ff::av_rescale_q(sample, {1, sample_rate}, {1, span.sample_rate});
  };
  // The two grids meet once a period. Starting there gives every sample the whole span's phase.
  const int periods_per_second = std::gcd(span.sample_rate, sample_rate);
  const int source_period = span.sample_rate / periods_per_second;
  const int64_t margin = kMarginPerReduction * reduction_of(span.sample_rate, sample_rate);
  const int64_t periods = std::max<int64_t>(0, in_source(first) - margin) / source_period;
  const int64_t begin = periods * source_period;
  const int64_t end = std::min(span.length, in_source(first + writer.room()) + margin);

  const int64_t unwanted = first - periods * (sample_rate / periods_per_second);
  const FilterKey key{span.sample_rate, sample_rate, writer.channels()};
  std::unique_ptr<SwrFilter> filter = spare_swr_filters.take(key);
  if (!filter) filter = std::make_unique<SwrFilter>(key);
  ResamplingSink sink(*filter, unwanted, watch, writer);
  read(span.first_sample + begin, end - begin, sink);
  sink.finish();
  spare_swr_filters.keep(std::move(filter));
}

}  // namespace avdec
