// Makes FFmpeg 7.1's HEVC decoder refuse a picture whose reference is missing, as later ones do.
#pragma once

#include <array>
#include <atomic>

#include "bitstream/nal_units.h"
#include "ffmpeg/api.h"

namespace avdec {

// The decoder needs a buffer for each picture that it makes up, so a packet gets no more buffers
// than it has pictures.
class ReferenceGuard {
 public:
  // Before the decoder is opened. The guard has to outlive it.
  ReferenceGuard(AVCodecContext& context, NalFraming framing);

  // Before the packet is sent.
  void admit(AVPacket& packet);

  // The status that a later FFmpeg would have returned.
  int translate(int status);

  // After the decoder has been flushed.
  void reset() { refusals_ = 0; }

 private:
  static int get_buffer(AVCodecContext* context, AVFrame* frame, int flags);

  NalFraming framing_;
  int status_of_refusal_;
  std::array<std::atomic<int>, 64> buffers_left_{};  // of more packets than threads can hold
  size_t packet_count_ = 0;
  std::atomic<int> refusals_ = 0;  // that the decoder has yet to report
};

}  // namespace avdec
