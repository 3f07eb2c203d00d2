#include "audio/index_builder.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace avdec {

void AudioIndexBuilder::add(const PacketRecord& record, int64_t duration_ticks,
                            const PacketYield& yield) {
  if (first_timestamp_ == AV_NOPTS_VALUE) first_timestamp_ = record.timestamp;
  if (yield.length > 0 && record.timestamp == AV_NOPTS_VALUE) {
    latest_.reset();
  } else if (yield.length > 0 && (!latest_ || record.timestamp >= latest_->timestamp)) {
    latest_ = {record.timestamp, duration_ticks, yield.length, yield.sample_rate};
  }
  add_samples(record.timestamp, yield);
  index_.packets.push_back(record);
}

AudioIndex AudioIndexBuilder::finish(const PacketYield& drained) {
  add_samples(AV_NOPTS_VALUE, drained);
  index_.first_samples.push_back(sample_count_);
  if (!has_samples()) index_.spans.push_back({0, 0, index_.format.sample_rate, 0.0});
  apply(lasting_steps(stamps_, index_.spans.back().end_seconds(), clock_ == AudioClock::kStored));
  const bool timestamps_serve =
      clock_ != AudioClock::kNone && latest_ && index_.allows_duration(stamped_duration());
  index_.duration = timestamps_serve ? stamped_duration() : index_.spans.back().end_seconds();
  return std::move(index_);
}

// Cuts the spans, which so far follow the count of samples, and moves the parts.
void AudioIndexBuilder::apply(std::span<const ClockStep> steps) {
  if (steps.empty()) return;
  double shift = 0;
  for (AudioSpan span : std::exchange(index_.spans, {})) {
    span.seconds += shift;
    for (; !steps.empty() && steps[0].first_sample < span.first_sample + span.length;
         steps = steps.subspan(1)) {
      AudioSpan head = span;
      head.length = steps[0].first_sample - span.first_sample;
      if (head.length > 0) index_.spans.push_back(head);
      span = {steps[0].first_sample, span.length - head.length, span.sample_rate,
              head.end_seconds() + steps[0].seconds};
      shift += steps[0].seconds;
    }
    index_.spans.push_back(span);
  }
}

// In doubles, because a hostile timestamp would overflow an integer.
double AudioIndexBuilder::stamped_duration() const {
  const double decoded_ticks = static_cast<double>(latest_->length) * time_base_.den /
                               (static_cast<double>(latest_->sample_rate) * time_base_.num);
  auto ticks = static_cast<double>(latest_->duration_ticks);
  // Rounds down, as FFmpeg does where it knows the length.
  if (ticks <= 0 || ticks > decoded_ticks + 1) ticks = std::floor(decoded_ticks);
  ticks += static_cast<double>(latest_->timestamp) - static_cast<double>(first_timestamp_);
  return std::max(0.0, ticks * seconds_per_tick_);
}

// Trims as libavcodec's discard_samples() does.
void AudioIndexBuilder::add_samples(int64_t timestamp, const PacketYield& yield) {
  if (yield.skip > 0) pending_skip_ = yield.skip;
  const int64_t front = yield.is_hidden ? yield.length : std::min(pending_skip_, yield.length);
  pending_skip_ = std::max<int64_t>(0, pending_skip_ - yield.length);
  const int64_t back = yield.padding <= yield.length - front ? yield.padding : 0;
  if (front || back || yield.state != PacketState::kGood) {
    index_.irregular.push_back({std::ssize(index_.packets), front, back, yield.state});
  }
  index_.first_samples.push_back(sample_count_);
  if (const int64_t length = yield.length - front - back; length > 0) {
    extend_spans(timestamp, front, yield.sample_rate, length);
    sample_count_ += length;
  }
}

void AudioIndexBuilder::extend_spans(int64_t timestamp, int64_t dropped_front, int sample_rate,
                                     int64_t length) {
  const bool is_stamped = timestamp != AV_NOPTS_VALUE;
  const auto open_span = [&](double seconds) {
    index_.spans.push_back({sample_count_, 0, sample_rate, seconds});
    seconds_per_sample_ = 1.0 / sample_rate;
  };
  if (!has_samples()) {
    if (is_stamped) index_.format.start_seconds = seconds_of(timestamp, dropped_front, sample_rate);
    open_span(0.0);
  }
  if (sample_rate != index_.spans.back().sample_rate) open_span(index_.spans.back().end_seconds());
  if (clock_ != AudioClock::kNone && is_stamped &&
      timestamp != std::exchange(previous_timestamp_, timestamp)) {
    const AudioSpan& span = index_.spans.back();
    const double counted = span.seconds + static_cast<double>(span.length) * seconds_per_sample_;
    const double error =
        seconds_of(timestamp, dropped_front, sample_rate) - index_.format.start_seconds - counted;
    if (!stamps_.empty() || std::abs(error) > kLargestJitterSeconds) {
      stamps_.push_back({sample_count_, counted, error});
    }
  }
  index_.spans.back().length += length;
}

// Rounds to the stream's ticks as the muxer did, so that a priming of 21.3 ms after a timestamp of
// -21 ms ends at 0.
double AudioIndexBuilder::seconds_of(int64_t timestamp, int64_t samples_later,
                                     int sample_rate) const {
  const int64_t ticks =
      samples_later ? ff::av_rescale_q(samples_later, {1, sample_rate}, time_base_) : 0;
  return (static_cast<double>(timestamp) + static_cast<double>(ticks)) * seconds_per_tick_;
}

}  // namespace avdec
