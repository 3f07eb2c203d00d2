// Adds up packets into an AudioIndex: their positions, their trimming and their times.
#pragma once

#include "audio/audio_index.h"

namespace avdec {

// What a packet decodes to, before any trimming.
struct PacketYield {
  int64_t length = 0;
  int sample_rate = 0;
  int64_t skip = 0;  // samples to drop from here on, which may reach into later packets
  int64_t padding = 0;
  bool is_hidden = false;  // by an edit list
  PacketState state = PacketState::kGood;
};

class AudioIndexBuilder {
 public:
  // `has_clock` is false where the demuxer makes up its timestamps by counting.
  AudioIndexBuilder(AVRational time_base, bool has_clock)
      : time_base_(time_base), seconds_per_tick_(av_q2d(time_base)), has_clock_(has_clock) {}

  // For the fields that do not follow from the packets.
  AudioIndex& index() { return index_; }
  bool has_samples() const { return !index_.spans.empty(); }

  void add(const PacketRecord& record, int64_t duration_ticks, const PacketYield& yield);

  // `drained` is what the decoder gave after the last packet.
  AudioIndex finish(const PacketYield& drained);

 private:
  void add_samples(int64_t timestamp, const PacketYield& yield);
  void extend_spans(int64_t timestamp, int64_t dropped_front, int sample_rate, int64_t length);
  double stamped_duration() const;
  double seconds_of(int64_t timestamp, int64_t samples_later, int sample_rate) const;

  AudioIndex index_;
  AVRational time_base_;
  double seconds_per_tick_;
  double seconds_per_sample_ = 0;  // in the last span
  bool has_clock_;
  int64_t sample_count_ = 0;
  int64_t pending_skip_ = 0;
  int64_t previous_timestamp_ = AV_NOPTS_VALUE;
  double clock_shift_ = 0;  // accumulates where the timestamps restart
  struct LatestPacket {
    int64_t timestamp;
    int64_t duration_ticks;
    int64_t length;
    int sample_rate;
  };
  int64_t first_timestamp_ = AV_NOPTS_VALUE;
  std::optional<LatestPacket> latest_;  // nothing while the last samples have no timestamp
};

}  // namespace avdec
