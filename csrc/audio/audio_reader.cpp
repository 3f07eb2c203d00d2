#include "audio/audio_reader.h"

#include <algorithm>
#include <utility>

#include "audio/audio_index.h"
#include "audio/channel_picker.h"
#include "audio/high_resampler.h"
#include "audio/resampler.h"
#include "audio/source_choice.h"

namespace avdec {

AudioReader::AudioReader(std::shared_ptr<Container> container, int stream_index,
                         std::shared_ptr<const AudioIndex> index)
    : container_(std::move(container)),
      header_(container_->streams().at(stream_index)),
      index_(std::move(index)) {
  if (!index_) return;
  const bool is_unverified =
      index_->origin == AudioIndexOrigin::kSampleTable && !container_->trusts_sample_tables();
  const bool is_unchecked =
      index_->version < AudioIndex::kVersion && !container_->layout().is_plain();
  if (is_unverified || is_unchecked || index_->may_be_wrong(*header_.codec, header_.time_base)) {
    index_.reset();
  }
}

SampleSource& AudioReader::source() {
  if (!source_) source_ = open_sample_source(*container_, header_, std::move(index_));
  return *source_;
}

SampleRanges AudioReader::read(const AudioSpan& span, int64_t first, int sample_rate,
                               const AudioReadOptions& options, const SamplePlanes& target) {
  SampleRanges silenced;
  const ReadSamples read = [&](int64_t first_sample, int64_t count, SampleSink& sink) {
    std::optional<ChannelPicker> picker;
    if (options.channel) picker.emplace(*options.channel, source().format().channels, sink);
    SampleSink& taker = picker ? *picker : sink;
    if (!options.silences_damage) return source().read(first_sample, count, options.precise, taker);
    silenced = read_silencing(source(), first_sample, count, options.precise, taker);
  };
  SampleWriter writer(target);
  if (sample_rate == span.sample_rate) {
    read(span.first_sample + first, target.length, writer);
  } else {
    check_reduction(span.sample_rate, sample_rate);
    const auto resample =
        options.resampler == ResamplerKind::kHigh ? read_finely_resampled : read_resampled;
    resample(read, span, first, sample_rate, container_->input().watch(), writer);
  }
  const auto place_of = [&](int64_t sample) {
    const int64_t resampled =
        ff::av_rescale_q(sample - span.first_sample, {1, span.sample_rate}, {1, sample_rate});
    return std::clamp<int64_t>(resampled - first, 0, target.length);
  };
  for (auto& range : silenced) range = {place_of(range.first), place_of(range.second)};
  return silenced;
}

}  // namespace avdec
