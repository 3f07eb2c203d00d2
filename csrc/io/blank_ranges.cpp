#include "io/blank_ranges.h"

#include <algorithm>
#include <cstring>

namespace avdec {
namespace {

// What a download or a disk leaves out is many such blocks.
constexpr int64_t kBlockBytes = 1024;
// A demuxer may give up at the first zeros, so part of a block at the end of a read counts too.
constexpr size_t kShortestBlankBytes = 64;

bool is_blank(ByteView part) {
  return part.size() >= kShortestBlankBytes && part[0] == 0 &&
         std::memcmp(part.data(), part.data() + 1, part.size() - 1) == 0;
}

}  // namespace

void BlankRanges::note(int64_t offset, ByteView data) {
  while (!data.empty()) {
    const int64_t count = std::min<int64_t>(std::ssize(data), kBlockBytes - offset % kBlockBytes);
    if (is_blank(data.first(count))) add(offset, offset + count);
    offset += count;
    data = data.subspan(count);
  }
}

void BlankRanges::add(int64_t start, int64_t end) {
  const std::lock_guard lock(mutex_);
  auto range = ends_.upper_bound(start);
  if (range != ends_.begin() && std::prev(range)->second >= start) {
    --range;
  } else {
    range = ends_.emplace_hint(range, start, end);
  }
  range->second = std::max(range->second, end);
  for (auto next = std::next(range); next != ends_.end() && next->first <= range->second;
       next = ends_.erase(next)) {
    range->second = std::max(range->second, next->second);
  }
}

std::vector<std::pair<int64_t, int64_t>> BlankRanges::list() const {
  const std::lock_guard lock(mutex_);
  return {ends_.begin(), ends_.end()};
}

}  // namespace avdec
