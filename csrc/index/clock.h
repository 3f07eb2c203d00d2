// Puts frames on a clock that starts at zero and never runs backwards.
#pragma once

#include "index/video_index.h"

namespace avdec {

// Beyond this, timestamps are nonsense, and sums of them could overflow.
constexpr int64_t kLargestTimestamp = int64_t{1} << 60;

// As the demuxer gives them; timestamps may be AV_NOPTS_VALUE, and the duration 0.
struct PacketTimes {
  explicit PacketTimes(const AVPacket& packet)
      : pts(packet.pts), dts(packet.dts), duration(packet.duration) {}

  int64_t pts;
  int64_t dts;
  int64_t duration;
};

// AVI and ASF store one timestamp per packet, and FFmpeg's pts for them are guesses.
bool stores_pts(const Container& container);

// Whether pts can put the packets of a reordered stream in display order. Some muxers know nothing
// of reordering, and store decode times in their place.
bool pts_tell_order(std::span<const PacketTimes> times, const Container& container);

// Fills in the times of index.frames, and the index's other fields about time.
void set_clock(VideoIndex& index, std::span<const PacketTimes> times, const Container& container,
               const StreamHeader& header);

// The usual distance between frames, at least one tick.
int64_t frame_period_ticks(const StreamHeader& header);

// The average that FFmpeg states for the whole stream. Its numerator is 0 where there is none.
AVRational stated_frame_rate(Container& container, const StreamHeader& header,
                             const VideoIndex* index);

// The duration in seconds, where the header stores one that covers the stream.
std::optional<double> stored_duration(Container& container, const StreamHeader& header);

// Whether one frame's timestamp lies a second or more outside those of its neighbours. It is then
// wrong, and must not move the frames after it.
bool is_stray(int64_t before, int64_t own, int64_t after, AVRational time_base);

}  // namespace avdec
