// PictureSpec for Python, which has checked the values. The tests' own module binds it too.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/error.h"
#include "image/picture_spec.h"
#include "python/bindings.h"

namespace avdec {

// `names` are in the order of the enum's values.
template <typename Enum>
Enum value_named(std::string_view name, std::initializer_list<std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(ErrorKind::kInternal, "the core does not know ", name);
  return static_cast<Enum>(found - names.begin());
}

// The stored size and the orientation are left for whoever knows the stream.
inline PictureSpec make_picture_spec(std::array<int, 4> crop, std::array<int, 2> size,
                                     std::array<int, 4> bars, std::string_view interpolation,
                                     bool precise, bool tonemap, bool flip, std::string_view color,
                                     std::string_view dtype, bool keeps_codes,
                                     std::array<double, 3> mean, std::array<double, 3> deviation,
                                     ptrdiff_t plane_stride) {
  return {
      .orientation = {},
      .crop = {crop[0], crop[1], crop[2], crop[3]},
      .width = size[0],
      .height = size[1],
      .interpolation =
          value_named<Interpolation>(interpolation, {"bilinear", "bicubic", "nearest"}),
      .precise = precise,
      .tonemap = tonemap,
      .flip = flip,
      .bars = {bars[0], bars[1], bars[2], bars[3]},
      .output = {value_named<Color>(color, {"rgb", "bgr", "gray", "yuv420"}),
                 value_named<SampleType>(dtype,
                                         {"uint8", "uint16", "float32", "float16", "bfloat16"}),
                 keeps_codes, mean, deviation, plane_stride},
  };
}

// `patches` is their side and how many of them merge each way, or (0, 1).
inline PictureSpec as_model_input(PictureSpec spec, bool rounds_each_pass,
                                  std::array<int, 2> patches) {
  const auto [side, merge] = patches;
  const bool is_planar = spec.output.plane_stride != 0;
  if (spec.output.color != Color::kRgb || spec.bars != Bars{} || side < 0 || merge < 1 ||
      (side && (spec.width % (side * merge) || spec.height % (side * merge))) ||
      ((side || rounds_each_pass) && !is_planar)) {
    throw Error(ErrorKind::kInternal, "the picture cannot be a model's input");
  }
  spec.rounds_each_pass = rounds_each_pass;
  spec.output.has_byte_levels = true;
  spec.output.patches = {side, merge};
  return spec;
}

inline void bind_picture_spec(py::module_& module) {
  using namespace py::literals;
  py::class_<PictureSpec>(module, "PictureSpec", py::module_local())
      .def(py::init(&make_picture_spec), "crop"_a, "size"_a, "bars"_a, "interpolation"_a,
           "precise"_a, "tonemap"_a, "flip"_a, "color"_a, "dtype"_a, "keeps_codes"_a, "mean"_a,
           "deviation"_a, "plane_stride"_a)
      .def("as_model_input", &as_model_input, "rounds_each_pass"_a, "patches"_a);
}

}  // namespace avdec
