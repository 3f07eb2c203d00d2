// Reads a file from front to back, leaving out the long stretches that nobody looks at.
#pragma once

#include "io/input.h"

namespace avdec {

class ReadWindow {
 public:
  // Copying this much takes about as long as another read.
  static constexpr size_t kShortestReadBytes = 4096;

  explicit ReadWindow(Input& input, size_t shortest_read_bytes = kShortestReadBytes)
      : input_(input),
        shortest_read_bytes_(shortest_read_bytes),
        read_bytes_(shortest_read_bytes) {}

  Input& input() const { return input_; }
  size_t shortest_read_bytes() const { return shortest_read_bytes_; }

  // Short only at the end of the file. Lasts until the next call.
  ByteView view(int64_t position, size_t count) {
    if (position < start_ || position + static_cast<int64_t>(count) > end_) fill(position, count);
    return ByteView(buffer_).subspan(position - start_, std::min<size_t>(count, end_ - position));
  }

 private:
  void fill(int64_t position, size_t count);

  Input& input_;
  size_t shortest_read_bytes_;
  size_t read_bytes_;
  Bytes buffer_;
  int64_t start_ = 0;
  int64_t end_ = 0;
};

}  // namespace avdec
