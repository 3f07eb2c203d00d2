#include "io/read_window.h"

#include <algorithm>

namespace avdec {
namespace {

constexpr size_t kLongestReadBytes = 64 * 1024;  // stays in the processor's cache

}  // namespace

void ReadWindow::fill(int64_t position, size_t count) {
  const bool has_skipped =
      position < start_ || position - end_ > static_cast<int64_t>(shortest_read_bytes_);
  read_bytes_ = has_skipped ? shortest_read_bytes_ : std::min(2 * read_bytes_, kLongestReadBytes);
  count = std::max(count, read_bytes_);
  if (buffer_.size() < count) buffer_.resize(count);
  // What is here already is not read again.
  const size_t kept = position >= start_ && position < end_ ? end_ - position : 0;
  if (kept > 0 && position > start_) {
    std::copy_n(buffer_.begin() + (position - start_), kept, buffer_.begin());
  }
  start_ = position;
  end_ = position + kept;
  end_ += input_.read_at(end_, std::span(buffer_).subspan(kept, count - kept));
}

}  // namespace avdec
