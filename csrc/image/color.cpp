#include "image/color.h"

#include <bit>
#include <tuple>

#include "base/error.h"

namespace avdec {
namespace {

bool is_jpeg_format(AVPixelFormat pixel_format) {
  return pixel_format == AV_PIX_FMT_YUVJ420P || pixel_format == AV_PIX_FMT_YUVJ422P ||
         pixel_format == AV_PIX_FMT_YUVJ444P || pixel_format == AV_PIX_FMT_YUVJ440P ||
         pixel_format == AV_PIX_FMT_YUVJ411P;
}

AVColorSpace convertible_matrix(AVColorSpace matrix) {
  switch (matrix) {
    case AVCOL_SPC_BT709:
    case AVCOL_SPC_FCC:
    case AVCOL_SPC_SMPTE240M:
    case AVCOL_SPC_BT2020_NCL:
      return matrix;
    case AVCOL_SPC_BT470BG:
    case AVCOL_SPC_SMPTE170M:
    case AVCOL_SPC_UNSPECIFIED:
    case AVCOL_SPC_RESERVED:  // says nothing, though swscale refuses it
    case AVCOL_SPC_RGB:       // a wrong tag on YUV
      return AVCOL_SPC_BT470BG;
    default:
      const char* name = ff::av_color_space_name(matrix);
      throw Error(ErrorKind::kInvalidMedia, "the colour matrix ", name ? name : "of the video",
                  " cannot be converted to RGB");
  }
}

}  // namespace

FrameFormat format_of(const AVFrame& frame) {
  const auto pixel_format = static_cast<AVPixelFormat>(frame.format);
  const AVPixFmtDescriptor* descriptor = ff::av_pix_fmt_desc_get(pixel_format);
  if (!descriptor) throw Error(ErrorKind::kDamagedMedia, "a frame has no pixel format");
  const bool is_yuv = descriptor->nb_components >= 3 &&
                      !(descriptor->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_XYZ));
  return {
      .width = frame.width,
      .height = frame.height,
      .pixel_format = pixel_format,
      .matrix = is_yuv ? convertible_matrix(frame.colorspace) : AVCOL_SPC_UNSPECIFIED,
      .full_range =
          !is_yuv || frame.color_range == AVCOL_RANGE_JPEG || is_jpeg_format(pixel_format),
      .chroma_location = frame.chroma_location,
      .transfer = frame.color_trc,
      .primaries = frame.color_primaries,
      // swscale divides by the height of each field.
      .interlaced = (frame.flags & AV_FRAME_FLAG_INTERLACED) && frame.height > 1,
  };
}

std::optional<PlanarLayout> sample_layout(AVPixelFormat pixel_format) {
  const AVPixFmtDescriptor& descriptor = *ff::av_pix_fmt_desc_get(pixel_format);
  const uint64_t byte_order = std::endian::native == std::endian::big ? AV_PIX_FMT_FLAG_BE : 0;
  const uint64_t harmless = AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_ALPHA | AV_PIX_FMT_FLAG_RGB;
  if ((descriptor.flags & ~harmless) != byte_order) return std::nullopt;
  PlanarLayout layout{descriptor.comp[0].depth, descriptor.log2_chroma_w, descriptor.log2_chroma_h,
                      descriptor.nb_components < 3, (descriptor.flags & AV_PIX_FMT_FLAG_RGB) != 0};
  if (layout.depth < 8 || layout.depth > 16) return std::nullopt;
  if (layout.rgb) layout.planes = {2, 0, 1};
  for (int c = 0; c < (layout.gray ? 1 : 3); ++c) {
    const AVComponentDescriptor& component = descriptor.comp[c];
    if (component.plane != layout.planes[c] || component.step != (layout.depth + 7) / 8 ||
        component.shift != 0) {
      return std::nullopt;
    }
  }
  return layout;
}

std::optional<PlanarLayout> planar_layout(AVPixelFormat pixel_format) {
  const std::optional<PlanarLayout> layout = sample_layout(pixel_format);
  return layout && !layout->rgb && layout->depth <= 14 ? layout : std::nullopt;
}

AVPixelFormat pixel_format_like(const PlanarLayout& layout) {
  const auto traits = [](const PlanarLayout& of) {
    return std::tuple(of.depth, of.chroma_shift_x, of.chroma_shift_y, of.gray, of.rgb);
  };
  // The plain formats are listed before those with alpha or JPEG's range.
  for (int number = 0; number < AV_PIX_FMT_NB; ++number) {
    const auto format = static_cast<AVPixelFormat>(number);
    if (!ff::av_pix_fmt_desc_get(format)) continue;
    const std::optional<PlanarLayout> found = sample_layout(format);
    if (found && traits(*found) == traits(layout)) return format;
  }
  return layout.gray ? AV_PIX_FMT_GRAY16 : layout.rgb ? AV_PIX_FMT_GBRP16 : AV_PIX_FMT_YUV444P16;
}

YuvMatrix yuv_matrix(const FrameFormat& format) {
  const auto rounded = [](int64_t factor) {
    return static_cast<int16_t>((factor * (1 << kMatrixBits) + (1 << 15)) >> 16);
  };
  if (format.matrix == AVCOL_SPC_UNSPECIFIED) return {0, rounded(1 << 16), 0, 0, 0, 0};  // gray
  // swscale's table, for limited range and with 16 fraction bits, is rounded in the same steps as
  // in ff_yuv2rgb_c_init_tables(): convert_row has to agree with it in every bit.
  const int* table = ff::sws_getCoefficients(format.matrix);
  const auto chroma = [&](int64_t factor) {
    return rounded(format.full_range ? factor * 224 / 255 : factor);
  };
  return {
      .black = static_cast<int16_t>(format.full_range ? 0 : 16),
      .y = rounded(format.full_range ? 1 << 16 : (255 << 16) / 219),
      .v_to_red = chroma(table[0]),
      .u_to_green = chroma(-table[2]),
      .v_to_green = chroma(-table[3]),
      .u_to_blue = chroma(table[1]),
  };
}

}  // namespace avdec
