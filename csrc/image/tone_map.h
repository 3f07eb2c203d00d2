// Decides on tone mapping, and fills its tables.
#pragma once

#include "image/picture_spec.h"
#include "image/tone_tables.h"

namespace avdec {

// Whether it is asked for, and the frames are HDR.
bool maps_tones(const PictureSpec& spec, const FrameFormat& format);

}  // namespace avdec
