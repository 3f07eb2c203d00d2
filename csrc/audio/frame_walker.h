// Reads on through a bare MP3 or ADTS file, many times faster than FFmpeg's demuxer and parser.
#pragma once

#include <memory>

#include "demux/container.h"

namespace avdec {

// Gives the packets that the demuxer would. It follows the frame headers while they lead from one
// to the next in one format, and leaves the rest, with its tags, junk and padding, to the demuxer.
class FrameWalker {
 public:
  // `last` is what the demuxer gave last. Null for other formats.
  static std::unique_ptr<FrameWalker> after(const AVPacket& last, Container& container,
                                            const StreamHeader& header, bool states_duration);

  // The packet's bytes are lent, and last for two more calls. False once the demuxer is to go on.
  bool read(AVPacket& packet);

  // After read() has returned false: reads the next packet with the demuxer, replacing it if need
  // be.
  bool hand_over(std::unique_ptr<Demuxer>& demuxer, AVPacket& packet);

 private:
  FrameWalker(const AVPacket& last, Container& container, const StreamHeader& header,
              int64_t last_timestamp);

  // 0 unless a whole frame of the stream's format starts there.
  int frame_bytes_at(size_t offset) const;

  Container& container_;
  int stream_index_;
  bool is_adts_;
  uint32_t format_bits_;
  int64_t position_;
  int64_t timestamp_;
  int64_t ticks_per_frame_;
  int64_t last_timestamp_;
  bool has_walked_ = false;
  int64_t window_position_ = 0;
  Bytes window_;
  Bytes previous_window_;
};

}  // namespace avdec
