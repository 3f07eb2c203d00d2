// Where a file holds only zeros, as a preallocated download does until it is whole.
#pragma once

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/bytes.h"

namespace avdec {

// Thread-safe.
class BlankRanges {
 public:
  // `data` is what the file holds at `offset`. Costs a comparison or two for each kilobyte.
  void note(int64_t offset, ByteView data);

  // Each as [start, end), rising and apart.
  std::vector<std::pair<int64_t, int64_t>> list() const;

 private:
  void add(int64_t start, int64_t end);

  mutable std::mutex mutex_;
  std::map<int64_t, int64_t> ends_;  // by start
};

}  // namespace avdec
