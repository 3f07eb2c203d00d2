// swscale, set up as sws_scale_frame() sets it up from a frame's tags. FFmpeg 7.1 cannot do that
// itself, and doing it here for every version gives all of them the same pixels.
#pragma once

#include <array>
#include <memory>
#include <vector>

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
  void run(const AVFrame& given, uint8_t* const target[4], const int target_strides[4]);

  FrameFormat source_;
  int target_width_;
  std::unique_ptr<Swscaler> chroma_mixer_;  // a first step, where ff::kRoundsChromaWeights
  Owned<AVFrame> target_;
  std::vector<Owned<SwsContext>> fields_;  // one, or the top and the bottom one
};

// A frame with these tags and no planes. Transfer and primaries are left out, for given those
// swscale would map colours, or refuse.
Owned<AVFrame> make_frame(const FrameFormat& format);

FrameFormat as_rgb(FrameFormat format, int width, int height);

}  // namespace avdec
