#include "image/swscaler.h"

#include <algorithm>

#include "base/error.h"

namespace avdec {
namespace {

// swscale accepts these, and then fails an assertion that ends the process.
bool would_abort(const FrameFormat& format) {
  if (ff::av_pix_fmt_desc_get(format.pixel_format)->flags & AV_PIX_FMT_FLAG_BAYER) {
    return format.height < (format.interlaced ? 4 : 2);
  }
  return format.pixel_format == AV_PIX_FMT_YAF32LE || format.pixel_format == AV_PIX_FMT_YAF32BE;
}

Error refusal(const AVFrame& frame, int status) {
  return Error(ErrorKind::kInvalidMedia, "a frame of ", frame.width, "x", frame.height, " in ",
               ff::av_get_pix_fmt_name(static_cast<AVPixelFormat>(frame.format)),
               " cannot be converted to RGB: ", ff::describe(status));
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
    : source_(make_frame(source)), borrowed_(make_frame(target)), owned_(make_frame(target)) {
  if (would_abort(source)) throw refusal(*source_, AVERROR(ENOTSUP));
  // The shortcut's C code, which Arm runs, converts pairs of pixels and leaves an odd one
  // unwritten. The extra column comes from the padding that all of FFmpeg's frames have.
  if (source.width % 2 && repeats_chroma(source) &&
      target == as_rgb(source, source.width, source.height)) {
    owned_->width = ++source_->width;
  }
  context_->flags = SWS_BILINEAR;
  context_->threads = 1;
}

const AVFrame& Swscaler::convert(const AVFrame& frame) {
  if (!owned_->data[0]) {
    check_allocation(ff::av_frame_get_buffer(owned_.get(), 0));
    // Where only one field takes the shortcut, its odd column still goes unwritten.
    std::fill_n(owned_->buf[0]->data, owned_->buf[0]->size, 0);
  }
  run(frame, *owned_);
  return *owned_;
}

bool Swscaler::can_write_to(const uint8_t* rgb) const {
  // From planar YUV, swscale writes up to 16 pixels at a time, even past the end of a row.
  return planar_layout(static_cast<AVPixelFormat>(source_->format)) && borrowed_->width % 16 == 0 &&
         reinterpret_cast<uintptr_t>(rgb) % 16 == 0;
}

void Swscaler::convert(const AVFrame& frame, uint8_t* rgb) {
  borrowed_->data[0] = rgb;
  borrowed_->linesize[0] = 3 * borrowed_->width;
  run(frame, *borrowed_);
}

void Swscaler::run(const AVFrame& frame, AVFrame& target) {
  std::ranges::copy(frame.data, source_->data);
  std::ranges::copy(frame.linesize, source_->linesize);
  const int status = ff::sws_scale_frame(context_.get(), &target, source_.get());
  if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
  if (status < 0) throw refusal(*source_, status);
}

}  // namespace avdec
