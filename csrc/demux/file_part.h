// A stretch of a file that has a header of its own, as each of several joined files has.
#pragma once

#include <map>

#include "demux/mp4_descriptions.h"
#include "io/file_view.h"
#include "io/source.h"

namespace avdec {

struct FilePart {
  int64_t start = 0;  // no packet of it lies before this
  FileView view;
  std::map<uint32_t, Mp4Descriptions> descriptions;  // by track, of those that have several
};

}  // namespace avdec
