// What the samples of a frame mean.
#pragma once

#include <array>
#include <optional>

#include "ffmpeg/api.h"
#include "image/yuv_matrix.h"

namespace avdec {

// Everything about a frame that its conversion depends on, apart from the samples.
struct FrameFormat {
  int width = 0;
  int height = 0;
  AVPixelFormat pixel_format = AV_PIX_FMT_NONE;
  AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;  // stays so for gray and RGB
  bool full_range = false;
  AVChromaLocation chroma_location = AVCHROMA_LOC_UNSPECIFIED;
  AVColorTransferCharacteristic transfer = AVCOL_TRC_UNSPECIFIED;
  AVColorPrimaries primaries = AVCOL_PRI_UNSPECIFIED;
  bool interlaced = false;

  bool operator==(const FrameFormat&) const = default;
};

// Reads the tags as swscale does. Throws for a matrix that it cannot convert.
FrameFormat format_of(const AVFrame& frame);

// Y, U and V, or R, G and B, or gray alone, each in a plane of its own. Alpha is ignored.
struct PlanarLayout {
  int depth = 8;
  int chroma_shift_x = 0;
  int chroma_shift_y = 0;
  bool gray = false;
  bool rgb = false;
  std::array<int, 3> planes{0, 1, 2};  // where each of them is in a frame
};

// Nothing for the formats that the float kernels cannot read.
std::optional<PlanarLayout> sample_layout(AVPixelFormat pixel_format);

// Nothing for those that the integer kernels cannot: also RGB, and more than 14 bits.
std::optional<PlanarLayout> planar_layout(AVPixelFormat pixel_format);

// A format of that layout, or failing that of the same kind with full chroma and 16 bits.
AVPixelFormat pixel_format_like(const PlanarLayout& layout);

YuvMatrix yuv_matrix(const FrameFormat& format);

}  // namespace avdec
