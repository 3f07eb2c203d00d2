#include "io/input.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace avdec {

Input::Input(std::unique_ptr<Source> source, int64_t offset, std::optional<int64_t> length,
             Limits limits, std::shared_ptr<Stats> stats, std::string suffix)
    : source_(std::move(source)),
      origin_(offset),
      size_(std::max<int64_t>(0, source_->size() - offset)),
      limits_(limits),
      stats_(std::move(stats)),
      suffix_(std::move(suffix)) {
  if (length) size_ = std::min(size_, *length);
}

size_t Input::read_at(int64_t offset, std::span<uint8_t> target) {
  watch_.check();
  if (offset < 0 || offset >= size_) return 0;
  target = target.first(std::min<uint64_t>(target.size(), size_ - offset));
  size_t copied = 0;
  if (offset >= pinned_offset_ && offset < pinned_offset_ + std::ssize(pinned_)) {
    copied = std::min<size_t>(target.size(), pinned_offset_ + pinned_.size() - offset);
    std::copy_n(pinned_.begin() + (offset - pinned_offset_), copied, target.begin());
  }
  if (copied < target.size()) {
    source_->read_at(origin_ + offset + copied, target.subspan(copied));
    stats_->bytes_read += target.size() - copied;
    blanks_.note(offset + copied, target.subspan(copied));
  }
  return target.size();
}

Bytes Input::read(int64_t offset, size_t count) {
  if (offset < 0 || offset >= size_) return {};
  Bytes data(std::min<uint64_t>(count, size_ - offset));
  read_at(offset, data);
  return data;
}

void Input::announce(std::span<const ByteRange> ranges) {
  if (!may_be_remote()) return;
  std::vector<ByteRange> in_source;
  for (const ByteRange& range : ranges) {
    const int64_t start = std::max<int64_t>(range.start, 0), end = std::min(range.end, size_);
    if (start < end) in_source.push_back({origin_ + start, origin_ + end});
  }
  source_->announce(in_source);
}

ByteView Input::pin(int64_t offset, size_t count) {
  pinned_ = read(offset, count);
  pinned_offset_ = offset;
  return pinned_;
}

}  // namespace avdec
