#include "audio/audio_reader.h"

#include <utility>

#include "audio/chain_source.h"
#include "audio/flac_source.h"
#include "audio/indexed_source.h"
#include "audio/resampler.h"
#include "audio/wav_source.h"

namespace avdec {

AudioReader::AudioReader(std::shared_ptr<Container> container, int stream_index,
                         std::shared_ptr<const AudioIndex> index)
    : container_(std::move(container)),
      header_(container_->streams().at(stream_index)),
      index_(std::move(index)) {
  if (!index_) return;
  const bool is_unverified =
      index_->origin == AudioIndexOrigin::kSampleTable && !container_->trusts_sample_tables();
  if (is_unverified || index_->may_be_wrong(*header_.codec)) index_.reset();
}

SampleSource& AudioReader::source() {
  if (!source_ && !index_) source_ = open_wav_source(*container_, header_);
  if (!source_ && !index_) source_ = open_flac_source(*container_, header_);
  if (!source_ && may_be_chain(*container_)) {
    source_ = open_chain_source(*container_, header_, std::move(index_));
  }
  if (!source_) source_ = open_indexed_source(*container_, header_, std::move(index_));
  return *source_;
}

void AudioReader::read(const AudioSpan& span, int64_t first, int sample_rate, bool precise,
                       const SamplePlanes& target) {
  SampleWriter writer(target);
  if (sample_rate == span.sample_rate) {
    source().read(span.first_sample + first, target.length, precise, writer);
  } else {
    read_resampled(source(), span, first, sample_rate, precise, container_->input().watch(),
                   writer);
  }
}

}  // namespace avdec
