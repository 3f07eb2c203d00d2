// Finds the frame that holds a sample of a FLAC file, by the numbers in the frames' headers.
#pragma once

#include "audio/flac_frames.h"
#include "io/read_window.h"

namespace avdec {

// 65,535 samples of 8 channels and 33 bits, stored as they are.
constexpr int64_t kLargestFlacFrameBytes = 2'200'000;

struct FlacFrame {
  int64_t position;
  int64_t first_sample;
  FlacFrameHeader header;

  int64_t end_sample() const { return first_sample + header.length; }
};

class FlacMap {
 public:
  // Finds the last frame and a few others. Nothing if their numbers cannot be trusted.
  static std::optional<FlacMap> survey(ReadWindow& window, const FlacStreamInfo& stream,
                                       int64_t frames_position);

  const FlacFrame& last_frame() const { return landmarks_.back(); }
  bool ends_with_checksum() const { return ends_with_checksum_; }  // of the last frame
  int64_t length() const { return last_frame().end_sample(); }

  // The first frame that ends behind a sample. It starts behind it too if the sample's is lost.
  std::optional<FlacFrame> frame_with(ReadWindow& window, int64_t sample) const;

  // `least_bytes` is what is known of the frame's size.
  std::optional<FlacFrame> frame_after(ReadWindow& window, const FlacFrame& frame,
                                       int64_t least_bytes = 1) const;

 private:
  explicit FlacMap(const FlacFrame& first) : landmarks_{first} {}

  std::optional<FlacFrame> frame_at(int64_t position, ByteView data) const;
  std::optional<FlacFrame> find_frame(ReadWindow& window, int64_t position, int64_t limit,
                                      int64_t lowest, int64_t highest) const;
  std::optional<FlacFrame> find_last_frame(ReadWindow& window, const FlacStreamInfo& stream) const;
  FlacFrame frame_near(ReadWindow& window, int64_t sample) const;

  std::vector<FlacFrame> landmarks_;  // from the first frame to the last
  bool ends_with_checksum_ = false;
};

}  // namespace avdec
