#include "audio/index_builder.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace avdec {
namespace {

// A foreign clip's rate stays within this factor of the stream's.
constexpr double kLargestRateFactor = 16;

}  // namespace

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

void AudioIndexBuilder::end(const PacketYield& drained) {
  add_samples(AV_NOPTS_VALUE, drained);
  index_.first_samples.push_back(sample_count_);
  if (!has_samples()) index_.spans.push_back({0, 0, index_.format.sample_rate, 0.0});
}

std::vector<Stamp> AudioIndexBuilder::stamps() const {
  std::vector<Stamp> stamps;
  if (clock_ == AudioClock::kNone || !(has_stray_stamp_ || index_.has_rejected_packet()))
    return stamps;
  stamps.reserve(index_.packets.size());
  auto span = index_.spans.begin();
  for (int64_t i = 0; i < std::ssize(index_.packets); ++i) {
    const PacketRecord& packet = index_.packets[i];
    const IrregularPacket trim = index_.irregularity_of(i);
    const int64_t sample = index_.first_samples[i], length = index_.length_of(i);
    if (length == 0 || packet.timestamp == AV_NOPTS_VALUE || trim.state == PacketState::kForeign) {
      continue;
    }
    // The timestamps of an Ogg page are counted back from its end, which a join makes void.
    if (std::ranges::binary_search(join_positions_, packet.position)) continue;
    while (sample >= span->first_sample + span->length) ++span;
    const int rate = span->sample_rate;
    const double counted = span->seconds + static_cast<double>(sample - span->first_sample) / rate;
    const double stamped =
        seconds_of(packet.timestamp, trim.dropped_front, rate) - index_.format.start_seconds;
    stamps.push_back({
        .packet_index = i,
        .first_sample = sample,
        .counted_seconds = counted,
        .error_seconds = stamped - counted,
        .packet_seconds = static_cast<double>(length) / rate,
        .is_stored =
            stamps.empty() || (packet.position >= 0 && packet.position != (&packet)[-1].position),
        .follows_loss = std::ranges::binary_search(packets_after_loss_, i),
    });
  }
  return stamps;
}

AudioIndex AudioIndexBuilder::finish(std::vector<ForeignClip> foreign_clips, bool has_video) {
  std::ranges::sort(foreign_clips, {}, &ForeignClip::first_packet);
  for (auto clip = foreign_clips.begin(); clip != foreign_clips.end();) {
    ForeignClip joined = *clip;
    while (++clip != foreign_clips.end() && clip->first_packet < joined.end_packet) {
      joined = {joined.first_packet, std::max(joined.end_packet, clip->end_packet),
                std::max(joined.seconds, clip->seconds)};
    }
    set_apart(joined);
  }
  follow_clock(has_video);
  set_duration();
  return std::move(index_);
}

AudioIndex AudioIndexBuilder::finish(WalkedStream walked) {
  index_.origin = AudioIndexOrigin::kWalk;
  index_.version = AudioIndex::kWalkVersion;
  index_.packets = {};
  index_.stretches = std::move(walked.stretches);
  index_.first_samples = std::move(walked.first_samples);
  index_.spans.back().length = index_.first_samples.back();
  const int64_t last = index_.packet_count() - 1;
  if (walked.padding > 0) index_.irregular.push_back({last, 0, walked.padding});
  latest_ = {walked.last_timestamp, walked.last_duration_ticks,
             index_.length_of(last) + walked.padding, index_.format.sample_rate};
  set_duration();
  return std::move(index_);
}

void AudioIndexBuilder::set_duration() {
  const bool timestamps_serve =
      clock_ != AudioClock::kNone && latest_ && index_.allows_duration(stamped_duration());
  index_.duration = timestamps_serve ? stamped_duration() : index_.spans.back().end_seconds();
}

void AudioIndexBuilder::note_loss(const TransportLoss& loss) {
  if (loss.is_cut) mark(loss.first_packet, loss.end_packet, PacketState::kDamaged);
  packets_after_loss_.push_back(loss.end_packet);
}

void AudioIndexBuilder::mark(int64_t first_packet, int64_t end_packet, PacketState state) {
  std::vector<IrregularPacket> marked;
  for (int64_t i = first_packet; i < end_packet; ++i) {
    marked.push_back(index_.irregularity_of(i));
    marked.back().state = state;
  }
  std::vector<IrregularPacket>& irregular = index_.irregular;
  const auto from = [&](int64_t packet_index) {
    return std::ranges::lower_bound(irregular, packet_index, {}, &IrregularPacket::packet_index);
  };
  irregular.insert(irregular.erase(from(first_packet), from(end_packet)), marked.begin(),
                   marked.end());
}

// Gives its samples the rate at which they take as long as the clip did, so that they cover it and
// the sound after it keeps its time.
void AudioIndexBuilder::set_apart(const ForeignClip& clip) {
  if (const int64_t position = index_.packets[clip.first_packet].position; position >= 0) {
    join_positions_.insert(std::ranges::upper_bound(join_positions_, position), position);
  }
  mark(clip.first_packet, clip.end_packet, PacketState::kForeign);
  const int64_t first = index_.first_samples[clip.first_packet];
  const int64_t end = index_.first_samples[clip.end_packet];
  const double seconds = clip.seconds > 0 ? clip.seconds : stamped_seconds_of(clip);
  const AudioSpan last = index_.spans.back();
  if (end == first || first < last.first_sample || !(seconds > 0)) return;
  const double rate = std::clamp(static_cast<double>(end - first) / seconds,
                                 last.sample_rate / kLargestRateFactor + 1,
                                 std::min<double>(last.sample_rate * kLargestRateFactor, INT_MAX));
  index_.spans.pop_back();
  double at_seconds = last.seconds;
  const auto add_span = [&](int64_t from_sample, int64_t to_sample, int sample_rate) {
    if (to_sample == from_sample) return;
    index_.spans.push_back({from_sample, to_sample - from_sample, sample_rate, at_seconds});
    at_seconds = index_.spans.back().end_seconds();
  };
  add_span(last.first_sample, first, last.sample_rate);
  add_span(first, end, static_cast<int>(rate));
  add_span(end, sample_count_, last.sample_rate);
}

// 0 if the timestamps do not tell.
double AudioIndexBuilder::stamped_seconds_of(const ForeignClip& clip) const {
  const int64_t end = std::min(clip.end_packet, std::ssize(index_.packets) - 1);
  const int64_t from = index_.packets[clip.first_packet].timestamp;
  const int64_t to = index_.packets[end].timestamp;
  if (from == AV_NOPTS_VALUE || to == AV_NOPTS_VALUE || end == clip.first_packet) return 0;
  return (static_cast<double>(to) - static_cast<double>(from)) * seconds_per_tick_ *
         static_cast<double>(clip.end_packet - clip.first_packet) /
         static_cast<double>(end - clip.first_packet);
}

void AudioIndexBuilder::follow_clock(bool has_video) {
  const std::vector<Stamp> all = stamps();
  const auto strays = [](const Stamp& stamp) {
    return std::abs(stamp.error_seconds) > kLargestJitterSeconds || stamp.follows_loss;
  };
  if (std::ranges::none_of(all, strays)) return;
  const ClockTraits traits{seconds_per_tick_, has_video, clock_ == AudioClock::kChunkCount};
  std::vector<Stamp> trusted;
  for (const AudioSpan& span : index_.spans) {
    const auto from = [&](int64_t sample) {
      return std::ranges::lower_bound(all, sample, {}, &Stamp::first_sample);
    };
    std::ranges::copy(
        at_true_pace({from(span.first_sample), from(span.first_sample + span.length)}, traits),
        std::back_inserter(trusted));
  }
  const auto timestamp_of = [&](const Stamp& stamp) {
    return index_.packets[stamp.packet_index].timestamp;
  };
  trusted.erase(std::ranges::unique(trusted, {}, timestamp_of).begin(), trusted.end());

  // Sound that is moved before the container's second 0 would be lost to what begins there.
  double& start = index_.format.start_seconds;
  const double late =
      std::min(late_start_seconds(trusted), has_video ? std::max(start, 0.0) : INFINITY);
  if (has_video) start -= late;
  for (Stamp& stamp : trusted) stamp.error_seconds += late;
  apply(lasting_steps(trusted, index_.spans.back().end_seconds(), clock_ == AudioClock::kStored));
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
  if (clock_ != AudioClock::kNone && is_stamped) {
    const AudioSpan& span = index_.spans.back();
    const double counted = span.seconds + static_cast<double>(span.length) * seconds_per_sample_;
    const double error =
        seconds_of(timestamp, dropped_front, sample_rate) - index_.format.start_seconds - counted;
    has_stray_stamp_ |= std::abs(error) > kLargestRoundingSeconds;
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
