#include "audio/audio_run.h"

#include <algorithm>

namespace avdec {
namespace {

// The header, checksum and side information, none of which a later MP3 frame can borrow.
constexpr int kMp3FrameOverheadBytes = 38;

}  // namespace

int64_t run_up_start(const AudioIndex& index, const CodecRules& rules, int64_t packet_index) {
  const int64_t first_sample = index.first_samples[packet_index];
  int packets = rules.run_up_packets;
  int64_t bytes = rules.run_up_bytes;
  int64_t start = packet_index;
  while (start > 0 && (packets > 0 || bytes > 0 ||
                       first_sample - index.first_samples[start] < rules.run_up_samples)) {
    --start;
    if (index.irregularity_of(start).state == PacketState::kJunk) continue;
    if (packets > 0) {
      --packets;
    } else if (bytes > 0) {
      bytes -= std::max(1, index.packets[start].size - kMp3FrameOverheadBytes);
    }
  }
  return start;
}

AudioRun::AudioRun(const AudioIndex& index, const CodecRules& rules, PacketDecoder decoder,
                   int64_t first_packet)
    : index_(index),
      rules_(rules),
      decoder_(std::move(decoder)),
      is_from_start_(first_packet == 0),
      next_packet_(first_packet) {}

int64_t AudioRun::read(int64_t first, int64_t count, int64_t history, AudioFeed& feed,
                       SampleSink& sink) {
  const int64_t end = first + count;
  const int64_t first_packet = index_.packet_of(first), last_packet = index_.packet_of(end - 1);
  const int64_t first_needed = run_up_start(index_, rules_, first_packet);
  check_foreign(first_needed, last_packet);
  check_damage(first_needed, last_packet);
  if (!is_from_start_ && rules_.settles_quickly && next_packet_ == first_needed) {
    shorten_run_up(first_packet, last_packet, feed);
  }
  for (int64_t sample = first; sample < end;) {
    const auto block = std::ranges::upper_bound(
        blocks_, sample, {}, [](const Block& held) { return held.first_sample + held.length; });
    if (block == blocks_.end()) {
      forget(sample, history);
      // A decoder's first packets may give odd lengths, but only when it starts midway.
      if (!decode_next(is_from_start_ ? 0 : first_packet, last_packet, feed)) return sample - first;
      check_damage(first_needed, next_packet_);
      continue;
    }
    const int64_t skipped = sample - block->first_sample;
    if (skipped < 0) return sample - first;
    const int64_t size = std::min(block->length - skipped, end - sample);
    sink.write(*block->frame, block->offset + static_cast<int>(skipped), static_cast<int>(size));
    sample += size;
  }
  return count;
}

// Reads the packets before `first_packet`, and drops the early ones if the others allow it.
void AudioRun::shorten_run_up(int64_t first_packet, int64_t last_wanted, AudioFeed& feed) {
  for (int64_t i = next_packet_; i < first_packet; ++i) {
    feed.read(i, last_wanted, *read_ahead_.emplace_back(make_packet()));
  }
  const int64_t start =
      run_up_start(index_, {.run_up_samples = rules_.short_run_up_samples}, first_packet);
  const auto kept = read_ahead_.begin() + (start - next_packet_);
  const auto settles = [&](const Owned<AVPacket>& packet) {
    return rules_.settles_quickly(payload(*packet));
  };
  if (!std::all_of(kept, read_ahead_.end(), settles)) return;
  read_ahead_.erase(read_ahead_.begin(), kept);
  next_packet_ = start;
}

bool AudioRun::decode_next(int64_t first_checked, int64_t last_wanted, AudioFeed& feed) {
  const int64_t packet_index = next_packet_++;
  if (packet_index > index_.packet_count()) return false;
  const bool is_draining = packet_index == index_.packet_count();
  if (!read_ahead_.empty()) {
    packet_ = std::move(read_ahead_.front());
    read_ahead_.pop_front();
  } else if (!is_draining) {
    feed.read(packet_index, last_wanted, *packet_);
  }
  const bool was_accepted = decoder_.decode(is_draining ? nullptr : packet_.get());
  if (!is_from_start_ && rules_.has_state() && decoder_.has_changed_format()) return false;

  const IrregularPacket trim = index_.irregularity_of(packet_index);
  if (trim.state == PacketState::kJunk || trim.state == PacketState::kForeign) return true;
  const int64_t kept = index_.length_of(packet_index);
  const int64_t expected = trim.dropped_front + kept + trim.dropped_back;
  const int64_t decoded = decoder_.sample_count();
  const bool is_checked = packet_index >= first_checked;
  if (trim.state == PacketState::kDamaged || !was_accepted ||
      (is_checked && decoded == 0 && expected > 0)) {
    damaged_packets_.push_back(packet_index);
    return true;
  }

  const int64_t first_sample = index_.first_samples[packet_index] - lag_;
  if (is_checked || rules_.largest_lag > 0) lag_ += expected - decoded;
  if (!is_checked) return true;
  if (lag_ < 0 || lag_ > rules_.largest_lag) return false;
  if (kept > 0 && decoded > 0 &&
      decoder_.frames()[0]->sample_rate !=
          index_.sample_rate_at(index_.first_samples[packet_index])) {
    return false;
  }
  if (kept > 0 || expected == 0) {
    keep_frames(first_sample, trim.dropped_front, decoded - trim.dropped_back);
  }
  return true;
}

// Of the samples just decoded, keeps [begin, end), which belong at `first_sample`.
void AudioRun::keep_frames(int64_t first_sample, int64_t begin, int64_t end) {
  int64_t frame_begin = 0;
  for (const Owned<AVFrame>& frame : decoder_.frames()) {
    const int64_t from = std::max(begin, frame_begin);
    const int64_t to = std::min(end, frame_begin + frame->nb_samples);
    const auto offset = static_cast<int>(from - frame_begin);
    frame_begin += frame->nb_samples;
    if (from >= to) continue;
    blocks_.push_back(
        {make_frame(), offset, static_cast<int>(to - from), first_sample + from - begin});
    ff::av_frame_move_ref(blocks_.back().frame.get(), frame.get());
    values_held_ += blocks_.back().values();
  }
}

void AudioRun::forget(int64_t before_sample, int64_t history) {
  while (!blocks_.empty() && values_held_ > history) {
    const Block& oldest = blocks_.front();
    if (oldest.first_sample + oldest.length > before_sample) return;
    forgotten_before_ = oldest.first_sample + oldest.length;
    values_held_ -= oldest.values();
    blocks_.pop_front();
  }
}

void AudioRun::check_foreign(int64_t first_packet, int64_t last_packet) const {
  const auto is_foreign = [&](int64_t packet_index) {
    return index_.irregularity_of(packet_index).state == PacketState::kForeign;
  };
  for (auto found = std::ranges::lower_bound(index_.irregular, first_packet, {},
                                             &IrregularPacket::packet_index);
       found != index_.irregular.end() && found->packet_index <= last_packet; ++found) {
    if (found->state != PacketState::kForeign) continue;
    int64_t last = found->packet_index;
    while (is_foreign(last + 1)) ++last;
    const int64_t first = index_.first_samples[found->packet_index];
    throw DamagedSamples(first, first_sample_clear_of(last), "the audio at sample ", first,
                         " belongs to a joined clip whose sample rate, channels or codec settings "
                         "differ from those in the file's header");
  }
}

void AudioRun::check_damage(int64_t first_packet, int64_t last_packet) const {
  const auto found = std::ranges::lower_bound(damaged_packets_, first_packet);
  if (found == damaged_packets_.end() || *found > last_packet) return;
  const int64_t first = index_.first_samples[*found];
  throw DamagedSamples(first, first_sample_clear_of(*found), "the audio packet at sample ", first,
                       " is damaged");
}

// The first sample after a packet that does not depend on it.
int64_t AudioRun::first_sample_clear_of(int64_t packet_index) const {
  int64_t next = packet_index + 1;
  while (next < index_.packet_count() && run_up_start(index_, rules_, next) <= packet_index) {
    ++next;
  }
  return index_.first_samples[std::min(next, index_.packet_count())];
}

}  // namespace avdec
