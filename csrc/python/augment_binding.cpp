#include <cmath>
#include <functional>
#include <tuple>

#include "augment/augment.h"
#include "python/bindings.h"
#include "python/picture_binding.h"

namespace avdec {
namespace {

using NamedOperation = std::tuple<std::string_view, double, bool>;
using SeededBox = std::tuple<int, int, int, int, uint64_t>;

enum class ClipLayout { kNchw, kNhwc, kCthw };

// Indices within a frame are ints, also where it has a margin.
constexpr py::ssize_t kMostFramePixels = 1 << 28;

void require_of_clip(bool holds, const char* rule) {
  if (!holds) throw Error(ErrorKind::kArgument, rule);
}

FrameShape frame_shape_of(const py::array& clip, Color color) {
  const int channels = color == Color::kGray ? 1 : 3;
  require_of_clip(clip.ndim() == 4 && clip.shape(1) == channels,
                  "the clip must have the shape (frames, channels, height, width)");
  const py::ssize_t height = clip.shape(2), width = clip.shape(3);
  require_of_clip(height > 0 && width > 0 && height <= kMostFramePixels / width,
                  "a frame to augment must have from 1 to 2**28 pixels");
  return {channels, static_cast<int>(width), static_cast<int>(height)};
}

ClipOutput clip_output_in(py::array& out, const py::array& clip, ClipLayout layout,
                          OutputFormat format, bool is_normalized) {
  // For each layout, the clip's axis that each of its own is.
  constexpr int kAxes[3][4] = {{0, 1, 2, 3}, {0, 2, 3, 1}, {1, 0, 2, 3}};
  bool fits = out.ndim() == 4 && out.itemsize() == bytes_of(format.type);
  for (int axis = 0; fits && axis < 4; ++axis) {
    fits = out.shape(axis) == clip.shape(kAxes[static_cast<int>(layout)][axis]);
  }
  require_of_clip(fits && (out.flags() & py::array::c_style),
                  "out must be contiguous, and hold the clip in the layout and type asked for");
  const ptrdiff_t plane_bytes = clip.shape(2) * clip.shape(3) * out.itemsize();
  format.plane_stride = layout == ClipLayout::kNhwc   ? 0
                        : layout == ClipLayout::kNchw ? plane_bytes
                                                      : plane_bytes * clip.shape(0);
  return {static_cast<uint8_t*>(out.mutable_data()),
          layout == ClipLayout::kCthw ? plane_bytes : plane_bytes * clip.shape(1), format,
          is_normalized};
}

Augmentation augmentation_of(const std::vector<NamedOperation>& operations,
                             const std::vector<SeededBox>& boxes, FrameShape shape) {
  Augmentation augmentation;
  for (const auto& [name, amount, is_bicubic] : operations) {
    require_of_clip(std::isfinite(amount), "an operation's amount must be finite");
    const auto kind = value_named<OperationKind>(
        name, {"auto_contrast", "equalize", "invert", "posterize", "solarize", "solarize_add",
               "brightness", "contrast", "saturation", "sharpness", "hue", "rotate", "shear_x",
               "shear_y", "translate_x", "translate_y"});
    augmentation.operations.push_back({kind, amount, is_bicubic});
  }
  for (const auto& [x, y, width, height, seed] : boxes) {
    require_of_clip(std::min({x, y, width, height}) >= 0 && width <= shape.width - x &&
                        height <= shape.height - y,
                    "a box to erase must be within the frame");
    augmentation.erasures.push_back({{x, y, width, height}, seed});
  }
  return augmentation;
}

void augment(py::array_t<uint8_t, py::array::c_style> clip, py::array out,
             const std::vector<NamedOperation>& operations, const std::vector<SeededBox>& boxes,
             std::string_view color, std::string_view dtype, std::string_view layout,
             std::array<double, 3> mean, std::array<double, 3> deviation, bool is_normalized) {
  const OutputFormat format{
      .color = value_named<Color>(color, {"rgb", "bgr", "gray"}),
      .type = value_named<SampleType>(dtype, {"uint8", "uint16", "float32", "float16", "bfloat16"}),
      .mean = mean,
      .deviation = deviation};
  const FrameShape shape = frame_shape_of(clip, format.color);
  const ClipOutput output = clip_output_in(
      out, clip, value_named<ClipLayout>(layout, {"NCHW", "NHWC", "CTHW"}), format, is_normalized);
  const Augmentation augmentation = augmentation_of(operations, boxes, shape);
  uint8_t* const frames = clip.mutable_data();
  const ptrdiff_t frame_count = clip.shape(0);
  require_of_clip(std::less_equal()(frames + clip.nbytes(), output.first_frame) ||
                      std::less_equal()(output.first_frame + out.nbytes(), frames),
                  "out must not share memory with the clip");

  const py::gil_scoped_release released;
  augment_clip(output, frames, frame_count, shape, augmentation, *usable_kernels().front());
}

}  // namespace

void bind_augment(py::module_& module) {
  using namespace py::literals;
  module.def("augment", &augment, "clip"_a.noconvert(), "out"_a.noconvert(), "operations"_a,
             "boxes"_a, "color"_a, "dtype"_a, "layout"_a, "mean"_a, "deviation"_a,
             "is_normalized"_a);
}

}  // namespace avdec
