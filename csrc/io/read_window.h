// Reads a file from front to back, leaving out the long stretches that nobody looks at.
#pragma once

#include "io/input.h"

namespace avdec {

class ReadWindow {
 public:
  // Copying this much takes about as long as another read.
  static constexpr size_t kShortestReadBytes = 4096;

  explicit ReadWindow(Input& input) : input_(input) {}

  Input& input() const { return input_; }

  // Short only at the end of the file. Lasts until the next call.
  ByteView view(int64_t position, size_t count) {
    if (position < start_ || position + static_cast<int64_t>(count) > end_) fill(position, count);
    return ByteView(buffer_).subspan(position - start_, std::min<size_t>(count, end_ - position));
  }

 private:
  void fill(int64_t position, size_t count);

  Input& input_;
  Bytes buffer_;
  int64_t start_ = 0;
  int64_t end_ = 0;
  size_t read_bytes_ = kShortestReadBytes;
};

}  // namespace avdec
