// Counts the frames that damage has wiped out of a stream with a constant bit rate.
#pragma once

#include <cmath>
#include <cstdint>

namespace avdec {

// Its frames lie on a grid of bytes. Junk that fills whole
// cells has overwritten frames, whereas a tag or the seam of two files breaks the grid.
class FrameGrid {
 public:
  void add_frame(int bytes) {
    is_intact_ &= frame_count_ == 0 || std::abs(bytes - mean_bytes()) <= kPaddingBytes;
    ++frame_count_;
    total_bytes_ += bytes;
  }

  // Takes a packet that is no sound frame. Returns the number of frames that it stands for, or 0.
  int64_t add_junk(int bytes) {
    if (frame_count_ == 0) return 0;
    const double cells = std::round(bytes / mean_bytes());
    is_intact_ &= cells >= 1 && std::abs(bytes - cells * mean_bytes()) <= kPaddingBytes;
    return is_intact_ ? static_cast<int64_t>(cells) : 0;
  }

 private:
  static constexpr double kPaddingBytes = 2;

  double mean_bytes() const {
    return static_cast<double>(total_bytes_) / static_cast<double>(frame_count_);
  }

  bool is_intact_ = true;
  int64_t frame_count_ = 0;
  int64_t total_bytes_ = 0;
};

}  // namespace avdec
