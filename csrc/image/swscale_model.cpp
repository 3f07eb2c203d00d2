#include "image/swscale_model.h"

#include <array>
#include <cmath>
#include <random>

#include "image/row_converter.h"
#include "image/swscaler.h"

namespace avdec {
namespace {

Subsampling repeated(int pixels, int shift, bool interlaced) {
  return {AV_CEIL_RSHIFT(pixels, shift), shift, interlaced};
}

// `site` runs from 0, at the first of the pixels that a sample covers, to 1 at the last. Like
// swscale, this stretches the samples over the picture where its size is odd.
Subsampling interpolated(int pixels, int shift, double site, int group_shift) {
  const int samples = AV_CEIL_RSHIFT(pixels, shift), covered = 1 << shift;
  const double step = static_cast<double>(samples) / AV_CEIL_RSHIFT(pixels, group_shift);
  return {samples, group_shift, false, step, step / 2 - (site * (covered - 1) + 0.5) / covered};
}

ChromaGrid interpolated_grid(const FrameFormat& format, int group_shift_x) {
  const PlanarLayout layout = sample_layout(format.pixel_format).value();
  int x = 128, y = 128;  // of 256; an unknown location leaves them in the centre
  ff::av_chroma_location_enum_to_pos(&x, &y, format.chroma_location);
  return {interpolated(format.width, layout.chroma_shift_x, x / 256.0, group_shift_x),
          format.interlaced ? repeated(format.height, layout.chroma_shift_y, true)
                            : interpolated(format.height, layout.chroma_shift_y, y / 256.0, 0)};
}

// Fills a plane with noise round mid-gray, too faint to be clipped. Returns its mean, in levels.
double fill_plane(AVFrame& frame, int plane, const PlanarLayout& layout) {
  const bool is_chroma = plane == 1 || plane == 2;
  const int width = AV_CEIL_RSHIFT(frame.width, is_chroma ? layout.chroma_shift_x : 0);
  const int height = AV_CEIL_RSHIFT(frame.height, is_chroma ? layout.chroma_shift_y : 0);
  const int level = 1 << (layout.depth - 8);
  std::minstd_rand noise(plane + 1);
  double sum = 0;
  for (int y = 0; y < height; ++y) {
    uint8_t* row = frame.data[plane] + y * frame.linesize[plane];
    for (int x = 0; x < width; ++x) {
      const int sample = 120 * level + static_cast<int>(noise() >> 8 & (16 * level - 1));
      if (layout.depth == 8) {
        row[x] = static_cast<uint8_t>(sample);
      } else {
        reinterpret_cast<uint16_t*>(row)[x] = static_cast<uint16_t>(sample);
      }
      sum += sample;
    }
  }
  return sum / (width * height * level);
}

// By how many levels swscale's red, green and blue exceed the exact ones, on average.
std::array<double, 3> measure_bias(FrameFormat format) {
  // Small, but of a size for which swscale chooses the same code.
  format.width = 64 + format.width % 16;
  format.height = repeats_chroma(format) ? 32 : 33;
  format.interlaced = false;
  const PlanarLayout layout = planar_layout(format.pixel_format).value();
  const Owned<AVFrame> probe = make_frame(format);
  check_allocation(ff::av_frame_get_buffer(probe.get(), 0));
  std::array<double, 4> means{};
  for (int plane = 0; probe->data[plane]; ++plane) means[plane] = fill_plane(*probe, plane, layout);

  Swscaler swscaler(format, as_rgb(format, format.width, format.height));
  const AVFrame& rgb = swscaler.convert(*probe);
  std::array<int, 3> sums{};
  for (int y = 0; y < format.height; ++y) {
    const uint8_t* pixel = rgb.data[0] + y * rgb.linesize[0];
    for (int x = 0; x < format.width; ++x) {
      for (int& sum : sums) sum += *pixel++;
    }
  }
  const YuvMatrix matrix = yuv_matrix(format);
  const double luma = (means[0] - matrix.black) * matrix.y, u = means[1] - 128, v = means[2] - 128;
  const auto bias = [&](double sum, double chroma) {
    return sum / (format.width * format.height) - (luma + chroma) / (1 << kMatrixBits);
  };
  return {bias(sums[0], v * matrix.v_to_red),
          bias(sums[1], u * matrix.u_to_green + v * matrix.v_to_green),
          bias(sums[2], u * matrix.u_to_blue)};
}

}  // namespace

ChromaGrid interpolated_chroma(const FrameFormat& format) {
  return interpolated_grid(format, 0);
}

ChromaGrid swscale_chroma(const FrameFormat& format) {
  const PlanarLayout layout = planar_layout(format.pixel_format).value();
  if (repeats_chroma(format)) {
    return {repeated(format.width, layout.chroma_shift_x, false),
            repeated(format.height, layout.chroma_shift_y, format.interlaced)};
  }
  // Two pixels share their chroma unless ff_sws_init_single_context() forces SWS_FULL_CHR_H_INT.
  const bool is_subsampled = layout.chroma_shift_x > 0 || layout.chroma_shift_y > 0;
  return interpolated_grid(format, is_subsampled && format.width % 2 == 0 ? 1 : 0);
}

Rounding swscale_rounding(const FrameFormat& format, const Kernels& kernels) {
  if (RowConverter::matching_swscale(format, kernels)) return {};
  Rounding rounding{.product_mask = -1};
  const std::array<double, 3> bias = measure_bias(format);
  for (int c = 0; c < 3; ++c) {
    rounding.offsets[c] = static_cast<int16_t>(std::lround((bias[c] + 0.5) * (1 << kProductBits)));
  }
  return rounding;
}

}  // namespace avdec
