// Reading a display matrix as quarter turns and mirrors.
#pragma once

#include <cstdint>

#include "image/filter.h"
#include "image/picture_spec.h"

namespace avdec {

// The nearest of the eight orientations. A matrix that flattens the picture counts as none.
Orientation orientation_from_display_matrix(const int32_t matrix[9]);

// Counter-clockwise: 0, 90, 180 or 270, as av_display_rotation_get() modulo 360. Where the
// orientation is mirrored, the picture is flipped top to bottom first and then turned.
int rotation_degrees(Orientation orientation);

bool is_mirrored(Orientation orientation);

// The part of the stored picture that the spec's crop shows.
Rectangle stored_crop(const PictureSpec& spec);

// What becomes of the stored picture's rows and columns, before any transposing.
struct StoredAxes {
  Axis down;
  Axis across;
};
StoredAxes stored_axes(const PictureSpec& spec);

// The same pixels as they are stored: neither turned nor resized, and as RGB bytes.
PictureSpec crop_alone(const PictureSpec& spec);

}  // namespace avdec
