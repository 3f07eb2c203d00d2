// What the caller wants a decoded frame turned into.
#pragma once

namespace avdec {

// How the stored picture becomes upright: first transposed, then flipped.
struct Orientation {
  bool transpose = false;
  bool flip_x = false;
  bool flip_y = false;

  bool operator==(const Orientation&) const = default;
};

struct Rectangle {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  bool operator==(const Rectangle&) const = default;
};

enum class Interpolation { kBilinear, kBicubic };

struct PictureSpec {
  // The stream's first size, as stored. A frame of another size counts as scaled to this one.
  int stored_width = 0;
  int stored_height = 0;
  Orientation orientation;
  Rectangle crop;  // in upright pixels, within the picture; the whole of it for no crop
  int width = 0;   // of the output
  int height = 0;
  Interpolation interpolation = Interpolation::kBilinear;
  bool precise = false;
  bool tonemap = false;

  bool operator==(const PictureSpec&) const = default;
};

}  // namespace avdec
