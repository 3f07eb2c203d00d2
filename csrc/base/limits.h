// Caps on what a file may make the process allocate. The defaults live in Python's Limits.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/error.h"

namespace avdec {

struct Limits {
  static constexpr int64_t kNone = std::numeric_limits<int64_t>::max();

  int64_t max_pixels = kNone;
  int64_t max_streams = kNone;
  int64_t max_index_entries = kNone;
  int64_t max_output_bytes = kNone;

  void check_pixels(int64_t width, int64_t height) const {
    check(width * height, max_pixels, "pixels in a frame", "max_pixels");
  }
  // FFmpeg's own cap counts padding and gives no clear error, so it is only a backstop.
  int pixels_for_ffmpeg() const {
    return static_cast<int>(2 * std::clamp<int64_t>(max_pixels, 1 << 22, (1 << 30) - 1));
  }
  void check_streams(int64_t count) const { check(count, max_streams, "streams", "max_streams"); }
  void check_index_entries(int64_t count) const {
    check(count, max_index_entries, "packets in a stream", "max_index_entries");
  }
  void check_output_bytes(int64_t bytes, const char* alternative) const {
    check(bytes, max_output_bytes, "bytes of output", "max_output_bytes", alternative);
  }

 private:
  static void check(int64_t amount, int64_t limit, const char* what, const char* name,
                    const char* alternative = nullptr) {
    if (amount <= limit) return;
    throw Error(ErrorKind::kLimit, amount, " ", what, " exceed the limit of ", limit,
                "; raise it with limits=avdec.Limits(", name, "=...)", alternative ? ", or " : "",
                alternative ? alternative : "");
  }
};

}  // namespace avdec
