// One fresh decoder that works forward through an indexed stream.
#pragma once

#include <deque>

#include "audio/audio_feed.h"
#include "audio/codec_rules.h"
#include "audio/packet_decoder.h"

namespace avdec {

// The first packet that a sample of `packet_index` depends on.
int64_t run_up_start(const AudioIndex& index, const CodecRules& rules, int64_t packet_index);

// After any method has thrown, except for DamagedSamples, the run is of no further use.
class AudioRun {
 public:
  AudioRun(const AudioIndex& index, const CodecRules& rules, PacketDecoder decoder,
           int64_t first_packet);

  // Whether read() can still give this sample.
  bool reaches(int64_t sample) const { return sample >= forgotten_before_; }

  // Writes a range, and remembers the last `history` decoded values for a later one. Returns the
  // number of samples written, and throws DamagedSamples. It stops short, and is then spent, where
  // a packet decodes to another length or rate than the index says. A run that began midway also
  // stops where the format changes: channels that return take up the state that they were left in.
  [[nodiscard]] int64_t read(int64_t first, int64_t count, int64_t history, AudioFeed& feed,
                             SampleSink& sink);

 private:
  // Part of a decoded frame, and its place in the stream.
  struct Block {
    Owned<AVFrame> frame;
    int offset;
    int length;
    int64_t first_sample;

    int64_t values() const { return int64_t{frame->nb_samples} * frame->ch_layout.nb_channels; }
  };

  void shorten_run_up(int64_t first_packet, int64_t last_wanted, AudioFeed& feed);
  bool decode_next(int64_t first_checked, int64_t last_wanted, AudioFeed& feed);
  void keep_frames(int64_t first_sample, int64_t begin, int64_t end);
  void forget(int64_t before_sample, int64_t history);
  void check_foreign(int64_t first_packet, int64_t last_packet) const;
  void check_damage(int64_t first_packet, int64_t last_packet) const;
  int64_t first_sample_clear_of(int64_t packet_index) const;

  const AudioIndex& index_;
  CodecRules rules_;
  PacketDecoder decoder_;
  Owned<AVPacket> packet_ = make_packet();
  std::deque<Owned<AVPacket>> read_ahead_;  // from next_packet_ on
  bool is_from_start_;
  int64_t next_packet_;
  int64_t lag_ = 0;  // samples that the decoder holds back
  std::deque<Block> blocks_;
  int64_t values_held_ = 0;
  int64_t forgotten_before_ = 0;
  std::vector<int64_t> damaged_packets_;
};

}  // namespace avdec
