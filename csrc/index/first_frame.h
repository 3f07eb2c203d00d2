// The first frame of a stream, which fixes the size and orientation of all.
#pragma once

#include "index/video_index.h"

namespace avdec {

// Decodes from the first packet for as long as `wants_more` says, and returns the packets that
// failed.
std::vector<int32_t> decode_head(Container& container, const StreamHeader& header,
                                 const VideoIndex& index,
                                 const std::function<bool(Owned<AVFrame>)>& wants_more);

// Decodes from the first packet until a frame comes out; its pts is its packet's index.
// Throws kInvalidMedia if none does.
Owned<AVFrame> decode_first_frame(Container& container, const StreamHeader& header,
                                  const VideoIndex& index);

[[noreturn]] void throw_no_frames(const StreamHeader& header);

bool may_paint_over_gray(AVCodecID codec);

// Whether the first frame out lacked its reference, which the decoder made up without a word.
bool is_painted_over_gray(const StreamHeader& header, const AVFrame& first);

Geometry geometry_of(const AVFrame& frame);

// Nothing unless the container agrees with the size that the first packet's headers give.
std::optional<Geometry> agreed_geometry(const StreamHeader& header, int width, int height);

}  // namespace avdec
