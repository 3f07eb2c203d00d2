// Adds up packets into an AudioIndex: their positions, their trimming and their times.
#pragma once

#include "audio/audio_index.h"
#include "audio/clock_pace.h"
#include "audio/clock_steps.h"
#include "audio/foreign_clip.h"
#include "audio/stream_walk.h"
#include "audio/transport_losses.h"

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

// Where a container's timestamps come from.
enum class AudioClock {
  kNone,          // the demuxer makes them up by counting
  kFrameNumbers,  // they step back only where another file begins
  kChunkCount,    // as in AVI, where empty chunks make a gap
  kStored,
};

class AudioIndexBuilder {
 public:
  AudioIndexBuilder(AVRational time_base, AudioClock clock)
      : time_base_(time_base), seconds_per_tick_(av_q2d(time_base)), clock_(clock) {}

  // For the fields that do not follow from the packets.
  AudioIndex& index() { return index_; }
  bool has_samples() const { return !index_.spans.empty(); }

  void add(const PacketRecord& record, int64_t duration_ticks, const PacketYield& yield);

  // `drained` is what the decoder gave after the last packet.
  void end(const PacketYield& drained);

  // After end(). None if they all follow the count of samples, and no packet is rejected.
  std::vector<Stamp> stamps() const;

  // After end(), and in order.
  void note_loss(const TransportLoss& loss);

  // After end(). `foreign_clips` may be in any order, and may overlap.
  AudioIndex finish(std::vector<ForeignClip> foreign_clips, bool has_video);

  // In place of end() and finish(), after the first packets of the same stream have been added.
  AudioIndex finish(WalkedStream walked);

 private:
  void add_samples(int64_t timestamp, const PacketYield& yield);
  void extend_spans(int64_t timestamp, int64_t dropped_front, int sample_rate, int64_t length);
  void mark(int64_t first_packet, int64_t end_packet, PacketState state);
  void set_apart(const ForeignClip& clip);
  double stamped_seconds_of(const ForeignClip& clip) const;
  void follow_clock(bool has_video);
  void apply(std::span<const ClockStep> steps);
  void set_duration();
  double stamped_duration() const;
  double seconds_of(int64_t timestamp, int64_t samples_later, int sample_rate) const;

  AudioIndex index_;
  AVRational time_base_;
  double seconds_per_tick_;
  double seconds_per_sample_ = 0;  // in the last span
  AudioClock clock_;
  int64_t sample_count_ = 0;
  int64_t pending_skip_ = 0;
  bool has_stray_stamp_ = false;
  std::vector<int64_t> packets_after_loss_;  // in order
  std::vector<int64_t> join_positions_;      // in order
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
