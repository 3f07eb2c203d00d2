// The first frame of a stream, which fixes the size and orientation of all.
#pragma once

#include "index/video_index.h"

namespace avdec {

// Decodes from the first packet until a frame comes out; its pts is its packet's index.
// Throws kInvalidMedia if none does.
Owned<AVFrame> decode_first_frame(Container& container, const StreamHeader& header,
                                  const VideoIndex& index);

[[noreturn]] void throw_no_frames(const StreamHeader& header);

Geometry geometry_of(const AVFrame& frame);

// Nothing unless the container agrees with the size that the first packet's headers give.
std::optional<Geometry> agreed_geometry(const StreamHeader& header, int width, int height);

}  // namespace avdec
