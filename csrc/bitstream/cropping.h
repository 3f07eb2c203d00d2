// The cropping window, which H.264 (7.4.2.1.1) and HEVC (7.4.3.2.1) code alike.
#pragma once

#include "bitstream/bit_reader.h"

namespace avdec {

struct CroppedSize {
  int width = 0;
  int height = 0;
  bool crops_left = false;  // which FFmpeg does only as far as its rows stay aligned
};

// Reads the window's flag and its four offsets. They count chroma samples, and rows of one field
// where a frame may have two. A window that reaches outside the picture fails the reader.
inline CroppedSize read_cropping(BitReader& reader, int width, int height, int chroma_format,
                                 bool allows_fields) {
  if (!reader.flag()) return {width, height};
  const int unit_x = chroma_format == 1 || chroma_format == 2 ? 2 : 1;
  const int unit_y = (chroma_format == 1 ? 2 : 1) * (allows_fields ? 2 : 1);
  const auto read_margin = [&](int unit, int room) { return unit * reader.golomb(room / unit); };
  const int left = read_margin(unit_x, width);
  const int right = read_margin(unit_x, width - left);
  const int top = read_margin(unit_y, height);
  const int bottom = read_margin(unit_y, height - top);
  return {width - left - right, height - top - bottom, left > 0};
}

}  // namespace avdec
