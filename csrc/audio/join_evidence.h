// What a file shows of a join, apart from the timestamps of its sound.
#pragma once

#include "audio/audio_feed.h"

namespace avdec {

// Null if there is none but cover art.
const StreamHeader* first_video_of(const Container& container);

// Reads nothing until it is asked something.
class JoinEvidence {
 public:
  // `index` has all its packets, and outlives this.
  JoinEvidence(Container& container, const StreamHeader& header, const AudioIndex& index)
      : container_(container), header_(header), index_(index) {}

  bool is_ogg() const { return container_.format() == "ogg"; }
  bool has_video() const { return first_video_of(container_); }

  // How much it looks as if an encoder began at a packet or just after it: 0, 1 or 2.
  int weight_of_start(int64_t packet_index);

  // How many of some packets of a range the decoder rejects, if told that they have this rate.
  int count_rejected(int64_t first_packet, int64_t end_packet, int sample_rate);

  // Seconds count from the first picture. Without video these are false or 0.
  bool has_keyframe_within(double earliest_seconds, double latest_seconds);
  bool video_ends_near(double seconds);
  double video_seconds();

  // Near a time of the sound, pictures may have been given no time. How long they would have taken.
  double video_squeeze_seconds(double at_seconds);

 private:
  int weight_of_aac_start(int64_t packet_index);
  void read(int64_t packet_index, int64_t last_wanted);
  void read_video();

  Container& container_;
  const StreamHeader& header_;
  const AudioIndex& index_;
  std::unique_ptr<AudioFeed> feed_;
  Owned<AVPacket> packet_ = make_packet();
  bool has_read_video_ = false;
  std::vector<double> keyframe_seconds_;
  double video_seconds_ = 0;
  std::vector<double> squeezed_seconds_;  // the times of such pictures
  double period_seconds_ = 0;
};

}  // namespace avdec
