// Where each of several Matroska files begins, once they have been joined end to end.
#pragma once

#include <mutex>
#include <set>

#include "demux/file_part.h"
#include "io/input.h"

namespace avdec {

// A live recording does not state its length, so the next one is found only as it is read.
// Thread-safe.
class MatroskaSegments {
 public:
  explicit MatroskaSegments(Input& input) : input_(input) {}

  // Its view refers to this object.
  FilePart part_at(int64_t start);

  // These go by what has been read so far.
  int64_t start_of_part_with(int64_t position) const;
  std::optional<int64_t> start_after(int64_t position) const;

 private:
  void add_start(int64_t position);
  void search(int64_t position, ByteView data);

  Input& input_;
  mutable std::mutex mutex_;
  std::set<int64_t> starts_{0};
};

}  // namespace avdec
