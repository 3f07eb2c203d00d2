// What the caller wants a decoded frame turned into.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <utility>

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

enum class Interpolation { kBilinear, kBicubic, kNearest };

// Black, round the resized picture.
struct Bars {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  bool operator==(const Bars&) const = default;
};

enum class Color { kRgb, kBgr, kGray, kYuv420 };
enum class SampleType { kUint8, kUint16, kFloat32, kFloat16, kBfloat16 };

constexpr int bytes_of(SampleType type) {
  return type == SampleType::kUint8 ? 1 : type == SampleType::kFloat32 ? 4 : 2;
}

struct YuvCoding {
  int matrix = 0;  // an AVColorSpace
  bool full_range = false;

  bool operator==(const YuvCoding&) const = default;
};

// A vision transformer's order. The picture is cut into blocks, and each block into `merge` by
// `merge` squares of `side` pixels, both row by row. Each square has a plane for each channel.
struct Patches {
  int side = 0;  // 0 for whole pictures
  int merge = 1;

  bool operator==(const Patches&) const = default;
};

struct OutputFormat {
  Color color = Color::kRgb;
  SampleType type = SampleType::kUint8;  // white is an integer type's highest value, or 1
  bool keeps_codes = false;              // of gray, which is then not scaled at all
  std::array<double, 3> mean{0, 0, 0};   // by channel of the output
  std::array<double, 3> deviation{1, 1, 1};
  ptrdiff_t plane_stride = 0;  // bytes between the planes of RGB or BGR; 0 for packed pixels
  std::optional<YuvCoding> yuv_coding{};  // of kYuv420; by default each frame's own
  bool has_byte_levels = false;  // of RGB, whatever the depths of the frame and of the type
  Patches patches{};             // of RGB without bars; `plane_stride` is between any two planes

  bool operator==(const OutputFormat&) const = default;
};

struct PictureSpec {
  // The stream's first size, as stored. A frame of another size counts as scaled to this one.
  int stored_width = 0;
  int stored_height = 0;
  Orientation orientation;
  Rectangle crop;  // in upright pixels, within the picture; the whole of it for no crop
  int width = 0;   // of the resized picture
  int height = 0;
  Interpolation interpolation = Interpolation::kBilinear;
  bool precise = false;
  bool tonemap = false;
  bool flip = false;  // left and right, after resizing
  Bars bars{};
  OutputFormat output{};
  bool rounds_each_pass = false;  // see TwoPassResizer

  bool resizes() const { return width != crop.width || height != crop.height; }
  int outer_width() const { return bars.left + width + bars.right; }
  int outer_height() const { return bars.top + height + bars.bottom; }

  // Of one channel of the output, and of all of them.
  size_t plane_bytes() const {
    return size_t{1} * outer_width() * outer_height() * bytes_of(output.type);
  }
  size_t picture_bytes() const {
    if (output.color == Color::kGray) return plane_bytes();
    return plane_bytes() * 3 / (output.color == Color::kYuv420 ? 2 : 1);
  }

  // Of what lies together of one channel: its plane, or that of a patch.
  size_t piece_bytes() const {
    const size_t side = output.patches.side;
    return side ? side * side * bytes_of(output.type) : plane_bytes();
  }

  // From one picture of a clip to the next, whose pieces lie between its own if there is room.
  size_t picture_stride() const {
    return std::cmp_greater(output.plane_stride, piece_bytes()) ? piece_bytes() : picture_bytes();
  }

  bool operator==(const PictureSpec&) const = default;
};

}  // namespace avdec
