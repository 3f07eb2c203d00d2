// What FFmpeg is shown of a file. Positions are those of the whole file.
#pragma once

#include <functional>
#include <vector>

#include "base/bytes.h"

namespace avdec {

// Bytes that are read in place of the file's own.
struct Patch {
  int64_t position;
  Bytes bytes;
};

struct FileView {
  int64_t origin = 0;  // FFmpeg takes it for the file's first byte
  int64_t end = INT64_MAX;
  std::vector<Patch> patches;  // in any order; none overlaps another
  // For a view whose end shows only in reading: takes what was read, and gives the end so far.
  std::function<int64_t(int64_t position, ByteView data)> find_end;
};

}  // namespace avdec
