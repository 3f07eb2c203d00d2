#include "audio/index_builder.h"

#include <algorithm>
#include <cmath>

namespace avdec {
namespace {

// Timestamps that stray less than this from the count of samples are taken as jitter.
constexpr double kLargestJitterSeconds = 0.1;
// As for video, a step back of this much is a restart, after which time goes on.
constexpr double kRestartSeconds = 1.0;

}  // namespace

void AudioIndexBuilder::add(const PacketRecord& record, int64_t duration_ticks,
                            const PacketYield& yield) {
  if (record.timestamp != AV_NOPTS_VALUE) {
    const auto tick = static_cast<double>(record.timestamp);
    auto ticks = static_cast<double>(duration_ticks);
    if (ticks <= 0 && yield.length > 0) {  // rounded down, as FFmpeg does where it knows the length
      ticks = std::floor(static_cast<double>(yield.length) * time_base_.den /
                         (static_cast<double>(yield.sample_rate) * time_base_.num));
    }
    first_tick_ = first_tick_.value_or(tick);
    end_tick_ = std::max(end_tick_.value_or(tick), tick + ticks);
  } else if (yield.length > 0) {
    end_tick_.reset();
  }
  add_samples(record.timestamp, yield);
  index_.packets.push_back(record);
}

AudioIndex AudioIndexBuilder::finish(const PacketYield& drained) {
  add_samples(AV_NOPTS_VALUE, drained);
  index_.first_samples.push_back(sample_count_);
  if (!has_samples()) index_.spans.push_back({0, 0, index_.format.sample_rate, 0.0});
  const bool timestamps_serve = has_clock_ && end_tick_ && clock_shift_ == 0;
  index_.duration = timestamps_serve ? (*end_tick_ - *first_tick_) * av_q2d(time_base_)
                                     : index_.spans.back().end_seconds();
  return std::move(index_);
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
  if (!has_samples()) {
    if (is_stamped) index_.format.start_seconds = seconds_of(timestamp, dropped_front, sample_rate);
    index_.spans.push_back({0, 0, sample_rate, 0.0});
  }
  const double counted = index_.spans.back().end_seconds();
  double seconds = counted;
  if (has_clock_ && is_stamped) {
    const double stamped = seconds_of(timestamp, dropped_front, sample_rate) -
                           index_.format.start_seconds + clock_shift_;
    if (stamped <= counted - kRestartSeconds) {
      clock_shift_ += counted - stamped;
    } else if (std::abs(stamped - counted) > kLargestJitterSeconds &&
               timestamp != previous_timestamp_) {
      seconds = stamped;
    }
    previous_timestamp_ = timestamp;
  }
  if (seconds != counted || sample_rate != index_.spans.back().sample_rate) {
    index_.spans.push_back({sample_count_, 0, sample_rate, seconds});
  }
  index_.spans.back().length += length;
}

// Rounds to the stream's ticks as the muxer did, so that a priming of 21.3 ms after a timestamp of
// -21 ms ends at 0.
double AudioIndexBuilder::seconds_of(int64_t timestamp, int64_t samples_later,
                                     int sample_rate) const {
  const int64_t ticks =
      samples_later ? ff::av_rescale_q(samples_later, {1, sample_rate}, time_base_) : 0;
  return (static_cast<double>(timestamp) + static_cast<double>(ticks)) * time_base_.num /
         time_base_.den;
}

}  // namespace avdec
