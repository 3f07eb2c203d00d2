// Converts 8-bit 4:2:0 and 4:2:2 row by row, to the same bytes as swscale but sooner.
#pragma once

#include <optional>

#include "image/color.h"
#include "image/kernels.h"

namespace avdec {

class RowConverter {
 public:
  // Nothing unless swscale, on this processor, converts such frames exactly as the kernels do.
  static std::optional<RowConverter> matching_swscale(const FrameFormat& format,
                                                      const Kernels& kernels);

  // Pixels [x, x + width) of a row.
  void convert(const AVFrame& frame, int x, int row, int width, uint8_t* rgb) const;

 private:
  RowConverter(const FrameFormat& format, const Kernels& kernels);

  bool agrees_with_swscale(FrameFormat format) const;

  const Kernels* kernels_;
  YuvMatrix matrix_;
  Subsampling chroma_rows_;
};

}  // namespace avdec
