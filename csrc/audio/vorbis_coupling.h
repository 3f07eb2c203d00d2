// Mends the stereo of FFmpeg's Vorbis decoder, in the versions where it is wrong.
#pragma once

#include "ffmpeg/handles.h"

namespace avdec {

// Takes an open Vorbis decoder. Throws kInvalidMedia if it cannot be mended.
void mend_vorbis_coupling(AVCodecContext& decoder);

}  // namespace avdec
