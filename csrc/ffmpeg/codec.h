// Opens a decoder for a stream.
#pragma once

#include <functional>

#include "ffmpeg/handles.h"

namespace avdec {

// The decoder starts no thread unless `configure`, which runs just before opening, asks for it.
// Throws kInvalidMedia if there is no decoder or it rejects the parameters.
Owned<AVCodecContext> open_codec(const AVCodecParameters& parameters,
                                 const std::function<void(AVCodecContext&)>& configure);

}  // namespace avdec
