#include "image/swscaler.h"

#include <algorithm>
#include <string_view>

#include "base/error.h"
#include "ffmpeg/versions.h"

namespace avdec {
namespace {

constexpr int kNotSubsampled = -513;

// swscale accepts these, and then fails an assertion that ends the process.
bool would_abort(const FrameFormat& format) {
  const AVPixFmtDescriptor& layout = *ff::av_pix_fmt_desc_get(format.pixel_format);
  if (layout.flags & AV_PIX_FMT_FLAG_BAYER) return format.height < (format.interlaced ? 4 : 2);
  return std::string_view(layout.name).starts_with("yaf32");
}

void check_status(int status, const FrameFormat& source) {
  if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
  if (status >= 0) return;
  throw Error(ErrorKind::kInvalidMedia, "a frame of ", source.width, "x", source.height, " in ",
              ff::av_get_pix_fmt_name(source.pixel_format),
              " cannot be converted to RGB: ", ff::describe(status));
}

int field_height(const FrameFormat& format, int field) {
  return format.interlaced ? (format.height + 1 - field) / 2 : format.height;
}

// Across and down from the field's first pixel, in 256ths of one.
std::pair<int, int> chroma_position(const FrameFormat& format, int field) {
  const AVPixFmtDescriptor& layout = *ff::av_pix_fmt_desc_get(format.pixel_format);
  int x = 128, y = 128;  // the centre stays where the frame does not say
  ff::av_chroma_location_enum_to_pos(&x, &y, format.chroma_location);
  const int last_column = (1 << layout.log2_chroma_w) - 1;
  const int last_row = (1 << layout.log2_chroma_h) - 1;
  y = format.interlaced ? (y + 256 * field) * last_row / 2 : y * last_row;
  return {last_column ? x * last_column : kNotSubsampled, last_row ? y : kNotSubsampled};
}

bool has_full_range(const FrameFormat& format) {
  const AVPixFmtDescriptor& layout = *ff::av_pix_fmt_desc_get(format.pixel_format);
  // swscale leaves the range of gray floats open.
  return format.full_range && !(layout.nb_components < 3 && layout.flags & AV_PIX_FMT_FLAG_FLOAT);
}

Owned<SwsContext> open_field(const FrameFormat& source, const FrameFormat& target, int field) {
  Owned<SwsContext> context = own(ff::sws_alloc_context());
  const auto set = [&](const std::string& option, int value) {
    check_status(ff::av_opt_set_int(context.get(), option.c_str(), value, 0), source);
  };
  const auto describe = [&](const std::string& side, const FrameFormat& format) {
    const auto [chroma_x, chroma_y] = chroma_position(format, field);
    set(side + "w", format.width);
    set(side + "h", field_height(format, field));
    set(side + "_format", format.pixel_format);
    set(side + "_range", has_full_range(format));
    set(side + "_h_chr_pos", chroma_x);
    set(side + "_v_chr_pos", chroma_y);
  };
  set("sws_flags", SWS_BILINEAR);
  describe("src", source);
  describe("dst", target);
  check_status(ff::sws_init_context(context.get(), nullptr, nullptr), source);
  constexpr int kUnchanged = 1 << 16;  // of contrast and saturation
  // It reports a failure whenever both sides are YUV, having done all that is needed.
  ff::sws_setColorspaceDetails(context.get(), ff::sws_getCoefficients(source.matrix),
                               has_full_range(source), ff::sws_getCoefficients(target.matrix),
                               has_full_range(target), 0, kUnchanged, kUnchanged);
  return context;
}

bool mixes_chroma_rows(const FrameFormat& source, const FrameFormat& target) {
  const AVPixFmtDescriptor& layout = *ff::av_pix_fmt_desc_get(source.pixel_format);
  return layout.log2_chroma_w > 0 && layout.log2_chroma_h > 0 &&
         target == as_rgb(source, target.width, source.height) &&
         (target.width != source.width || !repeats_chroma(source));
}

}  // namespace

bool repeats_chroma(const FrameFormat& format) {
  return std::ranges::count(kShortcutFormats, format.pixel_format) &&
         format.height % (format.interlaced ? 4 : 2) == 0;
}

Owned<AVFrame> make_frame(const FrameFormat& format) {
  Owned<AVFrame> frame = make_frame();
  frame->width = format.width;
  frame->height = format.height;
  frame->format = format.pixel_format;
  frame->colorspace = format.matrix;
  frame->color_range = format.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  frame->chroma_location = format.chroma_location;
  if (format.interlaced) frame->flags |= AV_FRAME_FLAG_INTERLACED;
  return frame;
}

FrameFormat as_rgb(FrameFormat format, int width, int height) {
  format.width = width;
  format.height = height;
  format.pixel_format = AV_PIX_FMT_RGB24;
  return format;
}

Swscaler::Swscaler(const FrameFormat& source, const FrameFormat& target)
    : source_(source), target_width_(target.width) {
  if (would_abort(source)) check_status(AVERROR(ENOTSUP), source);
  FrameFormat read = source, written = target;
  if (ff::kRoundsChromaWeights && mixes_chroma_rows(source, target)) {
    read.pixel_format = AV_PIX_FMT_YUV422P16;
    chroma_mixer_ = std::make_unique<Swscaler>(source, read);
  }
  // The shortcut's C code, which Arm runs, converts pairs of pixels and leaves an odd one
  // unwritten. The extra column comes from the padding that all of FFmpeg's frames have.
  if (source.width % 2 && repeats_chroma(source) &&
      target == as_rgb(source, source.width, source.height)) {
    written.width = ++read.width;
  }
  target_ = make_frame(written);
  for (int field = 0; field < (source.interlaced ? 2 : 1); ++field) {
    fields_.push_back(open_field(read, written, field));
  }
}

const AVFrame& Swscaler::convert(const AVFrame& frame) {
  if (!target_->data[0]) {
    check_allocation(ff::av_frame_get_buffer(target_.get(), 0));
    // Where only one field takes the shortcut, its odd column still goes unwritten.
    std::fill_n(target_->buf[0]->data, target_->buf[0]->size, 0);
  }
  run(frame, target_->data, target_->linesize);
  return *target_;
}

bool Swscaler::can_write_to(const uint8_t* rgb) const {
  // From planar YUV, swscale writes up to 16 pixels at a time, even past the end of a row.
  return planar_layout(source_.pixel_format) && target_width_ % 16 == 0 &&
         reinterpret_cast<uintptr_t>(rgb) % 16 == 0;
}

void Swscaler::convert(const AVFrame& frame, uint8_t* rgb) {
  uint8_t* const planes[4] = {rgb};
  const int strides[4] = {3 * target_width_};
  run(frame, planes, strides);
}

void Swscaler::run(const AVFrame& given, uint8_t* const target[4], const int target_strides[4]) {
  const AVFrame& frame = chroma_mixer_ ? chroma_mixer_->convert(given) : given;
  const bool has_palette =
      ff::av_pix_fmt_desc_get(source_.pixel_format)->flags & AV_PIX_FMT_FLAG_PAL;
  const int field_count = std::ssize(fields_);
  for (int field = 0; field < field_count; ++field) {
    uint8_t *from[4] = {}, *to[4] = {};
    int from_strides[4], to_strides[4];
    for (int plane = 0; plane < 4; ++plane) {
      const int first_row = has_palette && plane == 1 ? 0 : field;
      if (frame.data[plane]) from[plane] = frame.data[plane] + first_row * frame.linesize[plane];
      if (target[plane]) to[plane] = target[plane] + field * target_strides[plane];
      from_strides[plane] = field_count * frame.linesize[plane];
      to_strides[plane] = field_count * target_strides[plane];
    }
    check_status(ff::sws_scale(fields_[field].get(), from, from_strides, 0,
                               field_height(source_, field), to, to_strides),
                 source_);
  }
}

}  // namespace avdec
