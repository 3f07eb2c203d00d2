// swscale, called as PyAV's reformat(threads=1) calls it.
#pragma once

#include <array>

#include "ffmpeg/handles.h"
#include "image/color.h"

namespace avdec {

inline constexpr std::array kShortcutFormats = {AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUVJ420P,
                                                AV_PIX_FMT_YUVA420P, AV_PIX_FMT_YUV422P,
                                                AV_PIX_FMT_YUVJ422P};

// Whether swscale takes the shortcut of ff_get_unscaled_swscale() to RGB, on any processor.
// Otherwise it interpolates chroma, and rounds differently.
bool repeats_chroma(const FrameFormat& format);

class Swscaler {
 public:
  // From frames of one format to another. Between YUV formats, matrix and range stay the same.
  Swscaler(const FrameFormat& source, const FrameFormat& target);

  // The result is valid until the next call. It may have a column to spare.
  const AVFrame& convert(const AVFrame& frame);

  // Whether packed RGB rows without padding can go straight to this address.
  bool can_write_to(const uint8_t* rgb) const;
  void convert(const AVFrame& frame, uint8_t* rgb);

 private:
  void run(const AVFrame& frame, AVFrame& target);

  Owned<SwsContext> context_ = own(ff::sws_alloc_context());
  Owned<AVFrame> source_;    // borrows its planes
  Owned<AVFrame> borrowed_;  // so does this target
  Owned<AVFrame> owned_;
};

// A frame with these tags and no planes. Transfer and primaries are left out, for given those
// swscale would map colours, or refuse.
Owned<AVFrame> make_frame(const FrameFormat& format);

FrameFormat as_rgb(FrameFormat format, int width, int height);

}  // namespace avdec
