#include "audio/resampler.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace avdec {
namespace {

constexpr int kChunkSamples = 4096;
// The filter grows with the ratio of the rates, which a header may make absurd.
constexpr int64_t kLargestReduction = 256;
// libswresample's filter has 32 taps over 0.97 of the lower rate. A margin longer than all of it
// keeps its handling of a first and a last block away from the wanted samples.
constexpr int64_t kMarginPerReduction = 40;
constexpr int kHighTaps = 240;

Owned<SwrContext> open_resampler(int channels, int from_rate, int to_rate, ResamplerKind kind) {
  AVChannelLayout layout{};
  layout.order = AV_CHANNEL_ORDER_UNSPEC;
  layout.nb_channels = channels;
  SwrContext* context = nullptr;
  int status = ff::swr_alloc_set_opts2(&context, &layout, AV_SAMPLE_FMT_FLTP, to_rate, &layout,
                                       AV_SAMPLE_FMT_FLTP, from_rate, 0, nullptr);
  Owned<SwrContext> owned(context);
  if (status >= 0 && kind == ResamplerKind::kHigh) {
    ff::av_opt_set_int(context, "filter_size", kHighTaps, 0);
    ff::av_opt_set_int(context, "kaiser_beta", 11, 0);
  }
  if (status >= 0) status = ff::swr_init(context);
  if (status < 0) {
    throw Error(ErrorKind::kInvalidMedia, "cannot resample ", channels, " channels from ",
                from_rate, " Hz to ", to_rate, " Hz: ", ff::describe(status));
  }
  return owned;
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

class ResamplingSink final : public SampleSink {
 public:
  ResamplingSink(int from_rate, int to_rate, ResamplerKind kind, int64_t unwanted, Watch& watch,
                 SampleWriter& writer)
      : context_(open_resampler(writer.channels(), from_rate, to_rate, kind)),
        mixer_(writer.channels(), writer.mix()),
        input_(writer.channels()),
        output_(writer.channels()),
        unwanted_(unwanted),
        watch_(watch),
        writer_(writer) {}

  void write(const AVFrame& frame, int offset, int count) override {
    for (int done = 0; done < count; done += kChunkSamples) {
      const int size = std::min(count - done, kChunkSamples);
      mixer_.mix(frame, offset + done, size, input_.samples.data(), kChunkSamples);
      convert(input_.planes.data(), size);
    }
  }

  // Flushing mirrors the last samples, which may leave the filter short of a few more.
  void finish() {
    convert(nullptr, 0);
    std::ranges::fill(input_.samples, 0.0f);
    while (writer_.room() > 0) convert(input_.planes.data(), kChunkSamples);
  }

 private:
  void convert(uint8_t* const* planes, int count) {
    int made = kChunkSamples;
    for (; made == kChunkSamples && writer_.room() > 0; count = 0) {
      watch_.check();
      made = ff::swr_convert(context_.get(), output_.planes.data(), kChunkSamples, planes, count);
      check_allocation(made);
      const int dropped = static_cast<int>(std::min<int64_t>(unwanted_, made));
      unwanted_ -= dropped;
      writer_.write_floats(output_.samples.data() + dropped, kChunkSamples,
                           static_cast<int>(std::min<int64_t>(made - dropped, writer_.room())));
    }
  }

  Owned<SwrContext> context_;
  ChannelMixer mixer_;
  Chunk input_;
  Chunk output_;
  int64_t unwanted_;
  Watch& watch_;
  SampleWriter& writer_;
};

}  // namespace

void read_resampled(const ReadSamples& read, const AudioSpan& span, int64_t first, int sample_rate,
                    ResamplerKind kind, Watch& watch, SampleWriter& writer) {
  const int64_t reduction = (int64_t{span.sample_rate} + sample_rate - 1) / sample_rate;
  if (reduction > kLargestReduction) {
    throw Error(ErrorKind::kLimit, "cannot resample from ", span.sample_rate, " Hz to ",
                sample_rate, " Hz: the rate can fall by a factor of ", kLargestReduction,
                " at most");
  }
  const auto in_source = [&](int64_t sample) {
    return ff::av_rescale_q(sample, {1, sample_rate}, {1, span.sample_rate});
  };
  // The two grids meet once a period. Starting there gives every sample the whole span's phase.
  const int periods_per_second = std::gcd(span.sample_rate, sample_rate);
  const int source_period = span.sample_rate / periods_per_second;
  const int64_t margin =
      (kind == ResamplerKind::kHigh ? 2 * kHighTaps : kMarginPerReduction) * reduction;
  const int64_t periods = std::max<int64_t>(0, in_source(first) - margin) / source_period;
  const int64_t begin = periods * source_period;
  const int64_t end = std::min(span.length, in_source(first + writer.room()) + margin);

  const int64_t unwanted = first - periods * (sample_rate / periods_per_second);
  ResamplingSink sink(span.sample_rate, sample_rate, kind, unwanted, watch, writer);
  read(span.first_sample + begin, end - begin, sink);
  sink.finish();
}

}  // namespace avdec
