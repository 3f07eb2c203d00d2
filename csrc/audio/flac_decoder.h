// Decodes ordinary FLAC frames (RFC 9639, section 9), several at a time.
//
// It gives FFmpeg's samples or none. What it declines may still be good for FFmpeg's decoder.
#pragma once

#include <memory>
#include <optional>

#include "audio/flac_frames.h"
#include "audio/flac_kernels.h"

namespace avdec {

class FlacDecoder {
 public:
  static bool supports(const FlacStreamInfo& stream) {
    return stream.bits >= 4 && stream.bits <= 24 && stream.sample_rate > 0 &&
           stream.longest_block >= 16;
  }

  FlacDecoder(const FlacStreamInfo& stream, const FlacKernels& kernels);

  // Samples are then int32_t, and otherwise int16_t.
  bool is_deep() const { return stream_.bits > 16; }

  // How much data is enough for add().
  size_t most_bytes_of(const FlacFrameHeader& header) const;

  bool has_room() const { return used_lanes_ + stream_.channels <= kFlacLanes; }

  // Reads the frame with which `data` starts, and returns its size. Nothing if it is declined.
  std::optional<size_t> add(ByteView data, const FlacFrameHeader& header);

  // Decodes the frames that were added, and makes room for the next.
  void finish();

  // Points `planes` at the channels of a frame that finish() has decoded, until the next call. The
  // samples are shifted to the top of their type. False if the frame is declined after all.
  bool get(int frame_number, std::span<uint8_t*, kFlacLanes> planes);

 private:
  bool read_subframe(FlacBits& bits, FlacSubframe& subframe) const;

  FlacStreamInfo stream_;
  const FlacKernels& kernels_;
  size_t row_values_;
  std::unique_ptr<int32_t[]> rows_;  // one for each lane
  std::unique_ptr<uint8_t[]> planes_;
  std::array<FlacSubframe, kFlacLanes> lanes_{};
  std::array<FlacStereo, kFlacLanes> stereo_{};  // of each frame
  int used_lanes_ = 0;
};

}  // namespace avdec
