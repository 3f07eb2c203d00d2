// The video packets of a Matroska or WebM file, from the headers of its blocks (RFC 9559).
#pragma once

#include <functional>

#include "io/read_window.h"

namespace avdec {

// With the position and the times that FFmpeg gives its packet.
struct MatroskaBlock {
  int64_t position;
  int64_t payload_position;
  int32_t payload_bytes;
  int64_t pts;
  int64_t duration;  // 0 where the file states none
};

// `visit` may use the window. Returns false as soon as `visit` does, and where the file has several
// video tracks, is damaged, or is so unusual that FFmpeg has to judge.
bool visit_video_blocks(ReadWindow& window, const std::function<bool(const MatroskaBlock&)>& visit);

}  // namespace avdec
