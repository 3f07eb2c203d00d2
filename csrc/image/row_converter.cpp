#include "image/row_converter.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "image/swscaler.h"

namespace avdec {
namespace {

enum class Verdict : uint8_t { kUnknown, kSame, kDifferent };

// By pixel format, matrix, range and interlacing. No lock, which a fork could leave held.
std::atomic<Verdict> verdicts[kShortcutFormats.size()][AVCOL_SPC_NB][2][2];

}  // namespace

RowConverter::RowConverter(const FrameFormat& format, const Kernels& kernels)
    : kernels_(&kernels),
      matrix_(yuv_matrix(format)),
      chroma_rows_{.shift = planar_layout(format.pixel_format).value().chroma_shift_y,
                   .interlaced = format.interlaced} {}

std::optional<RowConverter> RowConverter::matching_swscale(const FrameFormat& format,
                                                           const Kernels& kernels) {
  if (!repeats_chroma(format)) return std::nullopt;
  const auto listed = std::ranges::find(kShortcutFormats, format.pixel_format);
  const RowConverter converter(format, kernels);
  auto& verdict = verdicts[listed - kShortcutFormats.begin()][format.matrix][format.full_range]
                          [format.interlaced];
  if (verdict == Verdict::kUnknown) {
    verdict = converter.agrees_with_swscale(format) ? Verdict::kSame : Verdict::kDifferent;
  }
  return verdict == Verdict::kSame ? std::optional(converter) : std::nullopt;
}

// swscale's arithmetic differs between processors, and may between releases.
bool RowConverter::agrees_with_swscale(FrameFormat format) const {
  constexpr int kWidth = 512, kHeight = 8;  // every chroma value in each row
  format.width = kWidth;
  format.height = kHeight;
  const Owned<AVFrame> probe = make_frame(format);
  check_allocation(ff::av_frame_get_buffer(probe.get(), 0));
  for (int plane = 0; probe->data[plane]; ++plane) {
    const bool is_chroma = plane == 1 || plane == 2;
    for (int row = 0; row < kHeight >> (is_chroma ? chroma_rows_.shift : 0); ++row) {
      for (int x = 0; x < kWidth >> is_chroma; ++x) {
        probe->data[plane][row * probe->linesize[plane] + x] =
            static_cast<uint8_t>(x * (37 + 46 * plane + 2 * row) + 71 * row);
      }
    }
  }
  Swscaler swscaler(format, as_rgb(format, kWidth, kHeight));
  const AVFrame& expected = swscaler.convert(*probe);
  std::array<uint8_t, 3 * kWidth> ours;
  for (int row = 0; row < kHeight; ++row) {
    convert(*probe, 0, row, kWidth, ours.data());
    if (!std::equal(ours.begin(), ours.end(), expected.data[0] + row * expected.linesize[0])) {
      return false;
    }
  }
  return true;
}

void RowConverter::convert(const AVFrame& frame, int x, int row, int width, uint8_t* rgb) const {
  const ptrdiff_t chroma_row = chroma_rows_.group_of(row);
  const uint8_t* y = frame.data[0] + ptrdiff_t{row} * frame.linesize[0] + x;
  const uint8_t* u = frame.data[1] + chroma_row * frame.linesize[1] + x / 2;
  const uint8_t* v = frame.data[2] + chroma_row * frame.linesize[2] + x / 2;
  if (x % 2) {  // the second pixel of a chroma sample
    kernels_->convert_row(rgb, y++, u++, v++, 1, matrix_);
    rgb += 3;
    --width;
  }
  kernels_->convert_row(rgb, y, u, v, width, matrix_);
}

}  // namespace avdec
