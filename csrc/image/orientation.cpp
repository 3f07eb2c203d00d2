#include "image/orientation.h"

#include <cmath>
#include <utility>

namespace avdec {

Orientation orientation_from_display_matrix(const int32_t matrix[9]) {
  // The stored point (x, y) is shown at (a x + c y, b x + d y); see libavutil/display.h.
  const double a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
  const double determinant = a * d - b * c;
  if (determinant == 0) return {};
  const bool mirrored = determinant < 0;
  // Where the stored x axis points, with any stretch of the shown axes taken out.
  const double right = a / std::hypot(a, c), down = b / std::hypot(b, d);
  if (std::abs(right) >= std::abs(down)) return {false, right < 0, (right < 0) != mirrored};
  return {true, (down < 0) == mirrored, down < 0};
}

int rotation_degrees(Orientation orientation) {
  if (orientation.transpose) return orientation.flip_y ? 90 : 270;
  return orientation.flip_x ? 180 : 0;
}

bool is_mirrored(Orientation orientation) {
  return orientation.transpose != (orientation.flip_x != orientation.flip_y);
}

Rectangle stored_crop(const PictureSpec& spec) {
  const Orientation& turn = spec.orientation;
  const int upright_width = turn.transpose ? spec.stored_height : spec.stored_width;
  const int upright_height = turn.transpose ? spec.stored_width : spec.stored_height;
  Rectangle crop = spec.crop;
  if (turn.flip_x) crop.x = upright_width - crop.x - crop.width;
  if (turn.flip_y) crop.y = upright_height - crop.y - crop.height;
  if (turn.transpose) {
    std::swap(crop.x, crop.y);
    std::swap(crop.width, crop.height);
  }
  return crop;
}

StoredAxes stored_axes(const PictureSpec& spec) {
  const Rectangle crop = stored_crop(spec);
  const Orientation& turn = spec.orientation;
  // A flip costs nothing: the filter lists its outputs backwards.
  const auto as_x = [&](int begin, int length) {
    return Axis{begin, length, spec.width, turn.flip_x != spec.flip, turn.flip_x};
  };
  const auto as_y = [&](int begin, int length) {
    return Axis{begin, length, spec.height, turn.flip_y, turn.flip_y};
  };
  if (turn.transpose) return {as_x(crop.y, crop.height), as_y(crop.x, crop.width)};
  return {as_y(crop.y, crop.height), as_x(crop.x, crop.width)};
}

PictureSpec crop_alone(const PictureSpec& spec) {
  const Rectangle crop = stored_crop(spec);
  return {.stored_width = spec.stored_width,
          .stored_height = spec.stored_height,
          .orientation = {},
          .crop = crop,
          .width = crop.width,
          .height = crop.height,
          .tonemap = spec.tonemap};
}

}  // namespace avdec
