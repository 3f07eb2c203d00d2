#include "ffmpeg/color_tags.h"

#include <utility>

namespace avdec {
namespace {

// Both formats of a pair lay out their samples alike.
using Twins = std::pair<AVPixelFormat, AVPixelFormat>;
constexpr Twins kPlainAndFullRange[] = {{AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUVJ420P},
                                        {AV_PIX_FMT_YUV422P, AV_PIX_FMT_YUVJ422P},
                                        {AV_PIX_FMT_YUV444P, AV_PIX_FMT_YUVJ444P}};
constexpr Twins kYuvAndRgb[] = {
    {AV_PIX_FMT_YUV444P, AV_PIX_FMT_GBRP},     {AV_PIX_FMT_YUVJ444P, AV_PIX_FMT_GBRP},
    {AV_PIX_FMT_YUV444P9, AV_PIX_FMT_GBRP9},   {AV_PIX_FMT_YUV444P10, AV_PIX_FMT_GBRP10},
    {AV_PIX_FMT_YUV444P12, AV_PIX_FMT_GBRP12}, {AV_PIX_FMT_YUV444P14, AV_PIX_FMT_GBRP14}};

// Some decoders pass on any byte of the stream as a tag.
ColorTags known_tags(unsigned matrix, unsigned range, unsigned primaries, unsigned transfer,
                     unsigned chroma_location) {
  ColorTags tags;
  const auto take = []<typename Tag>(Tag& tag, unsigned value, Tag count) {
    if (value < static_cast<unsigned>(count)) tag = static_cast<Tag>(value);
  };
  take(tags.matrix, matrix, AVCOL_SPC_NB);
  take(tags.range, range, AVCOL_RANGE_NB);
  take(tags.primaries, primaries, AVCOL_PRI_NB);
  take(tags.transfer, transfer, AVCOL_TRC_NB);
  take(tags.chroma_location, chroma_location, AVCHROMA_LOC_NB);
  return tags;
}

}  // namespace

ColorTags tags_of(const AVCodecParameters& parameters) {
  return known_tags(parameters.color_space, parameters.color_range, parameters.color_primaries,
                    parameters.color_trc, parameters.chroma_location);
}

ColorTags tags_of(const AVCodecContext& context) {
  ColorTags tags = known_tags(context.colorspace, context.color_range, context.color_primaries,
                              context.color_trc, context.chroma_sample_location);
  const AVPixFmtDescriptor* layout = ff::av_pix_fmt_desc_get(context.pix_fmt);
  tags.is_rgb = layout && layout->flags & AV_PIX_FMT_FLAG_RGB;
  return tags;
}

void set_tags(AVCodecParameters& parameters, const ColorTags& tags) {
  parameters.color_space = tags.matrix;
  parameters.color_range = tags.range;
  parameters.color_primaries = tags.primaries;
  parameters.color_trc = tags.transfer;
  parameters.chroma_location = tags.chroma_location;
}

void set_tags(AVFrame& frame, const ColorTags& tags) {
  frame.colorspace = tags.matrix;
  frame.color_range = tags.range;
  frame.color_primaries = tags.primaries;
  frame.color_trc = tags.transfer;
  frame.chroma_location = tags.chroma_location;
  for (const auto& [plain, full_range] : kPlainAndFullRange) {
    if (frame.format == full_range && tags.range != AVCOL_RANGE_JPEG) frame.format = plain;
  }
  for (const auto& [yuv, rgb] : kYuvAndRgb) {
    if (frame.format == yuv || frame.format == rgb) frame.format = tags.is_rgb ? rgb : yuv;
  }
}

}  // namespace avdec
