#include "audio/high_resampler.h"

#include <algorithm>

#include "audio/sinc_filter.h"
#include "audio/spare_filters.h"

namespace avdec {
namespace {

// About how many inputs or outputs, whichever are more, are filtered at once.
constexpr int64_t kSincBatchSamples = 8192;

constinit SpareFilters<SincFilter> spare_sinc_filters;

// Gathers the inputs of a batch of outputs, filters them, and keeps those that the next one shares.
class SincSink final : public SampleSink {
 public:
  SincSink(const SincFilter& filter, int64_t first, Watch& watch, SampleWriter& writer)
      : filter_(filter),
        mixer_(writer.channels(), writer.mix()),
        watch_(watch),
        writer_(writer),
        unwanted_(static_cast<int>(first % filter.start_multiple())),
        next_output_(first - unwanted_),
        longest_batch_(std::min(left_outputs(), usual_batch(filter))),
        // A batch may begin just before an input, and so need one more than the first.
        input_stride_(filter.input_at(longest_batch_) + 2 * filter.reach() + 2),
        output_stride_(longest_batch_ + kBandOutputs),
        inputs_(input_stride_ * writer.channels()),
        outputs_(output_stride_ * writer.channels()) {}

  // Where the first sample given to the sink has to lie. It is negative before the span.
  int64_t first_input() const { return filter_.input_at(next_output_) - filter_.reach(); }

  void write(const AVFrame& frame, int offset, int count) override {
    gather(count, [&](int64_t done, int size) {
      mixer_.mix(frame, offset + static_cast<int>(done), size, &inputs_[gathered_], input_stride_);
    });
  }

  void write_silence(int64_t count) {
    gather(count, [&](int64_t, int size) {
      for (int c = 0; c < writer_.channels(); ++c) {
        std::fill_n(&inputs_[c * input_stride_ + gathered_], size, 0.0f);
      }
    });
  }

  void finish() { write_silence(INT64_MAX); }

 private:
  static int64_t rounded_up(int64_t count, const SincFilter& filter) {
    const int multiple = filter.count_multiple();
    return (count + multiple - 1) / multiple * multiple;
  }

  static int64_t usual_batch(const SincFilter& filter) {
    const int64_t inputs = std::max(kSincBatchSamples, filter.input_at(kSincBatchSamples));
    return rounded_up(kSincBatchSamples * kSincBatchSamples / inputs, filter);
  }

  int64_t left_outputs() const { return rounded_up(unwanted_ + writer_.room(), filter_); }

  template <typename Append>
  void gather(int64_t count, Append append) {
    for (int64_t done = 0; done < count && writer_.room() > 0;) {
      const auto batch = static_cast<int>(std::min(longest_batch_, left_outputs()));
      const int64_t needed =
          filter_.input_at(next_output_ + batch) + filter_.reach() + 1 - first_input();
      const auto size = static_cast<int>(std::min(count - done, needed - gathered_));
      append(done, size);
      done += size;
      gathered_ += size;
      if (gathered_ == needed) filter_batch(batch);
    }
  }

  void filter_batch(int count) {
    watch_.check();
    const int64_t spent = filter_.input_at(next_output_ + count) - filter_.input_at(next_output_);
    for (int c = 0; c < writer_.channels(); ++c) {
      float* inputs = &inputs_[c * input_stride_];
      filter_.apply(&outputs_[c * output_stride_], inputs + filter_.reach(), next_output_, count,
                    kernels_);
      std::shift_left(inputs, inputs + gathered_, spent);
    }
    gathered_ -= spent;
    next_output_ += count;
    const auto wanted = static_cast<int>(std::min<int64_t>(count - unwanted_, writer_.room()));
    writer_.write_floats(&outputs_[unwanted_], output_stride_, wanted);
    unwanted_ = 0;
  }

  const SincFilter& filter_;
  const SampleKernels& kernels_ = fastest_sample_kernels();
  ChannelMixer mixer_;
  Watch& watch_;
  SampleWriter& writer_;
  int unwanted_;  // outputs of the first batch that precede the range
  int64_t next_output_;
  const int64_t longest_batch_;
  const ptrdiff_t input_stride_;
  const ptrdiff_t output_stride_;
  std::vector<float> inputs_;
  std::vector<float> outputs_;
  int64_t gathered_ = 0;
};

}  // namespace

void read_finely_resampled(const ReadSamples& read, const AudioSpan& span, int64_t first,
                           int sample_rate, Watch& watch, SampleWriter& writer) {
  const FilterKey key{span.sample_rate, sample_rate};
  std::unique_ptr<SincFilter> filter = spare_sinc_filters.take(key);
  if (!filter) filter = std::make_unique<SincFilter>(key);

  // Only what the wanted outputs need is read, so that damage further off does not count.
  const int64_t last = first + writer.room() - 1;
  const int64_t begin = std::max<int64_t>(0, filter->input_at(first) - filter->reach());
  const int64_t end = std::min(span.length, filter->input_at(last) + filter->reach() + 1);
  SincSink sink(*filter, first, watch, writer);
  sink.write_silence(begin - sink.first_input());
  read(span.first_sample + begin, end - begin, sink);
  sink.finish();
  spare_sinc_filters.keep(std::move(filter));
}

}  // namespace avdec
