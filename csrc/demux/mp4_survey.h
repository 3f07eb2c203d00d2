// Finds what FFmpeg would stumble over in an MP4: bad fragments, and files that were joined on.
//
// At one bad fragment FFmpeg refuses the file or ends it, and it ignores a second `moov`. So it is
// shown each joined file by itself, with the bad fragments made into padding.
#pragma once

#include "demux/file_part.h"

namespace avdec {

struct Mp4Survey {
  std::vector<FilePart> parts;    // at least one
  std::vector<ByteRange> losses;  // rising
};

// Reads every `moof` box. Of a file that is not fragmented it reads nothing.
Mp4Survey survey_mp4(Input& input, const Mp4Movie& movie);

}  // namespace avdec
