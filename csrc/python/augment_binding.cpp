#include "python/augment_binding.h"

#include <cmath>
#include <functional>
#include <tuple>

#include "python/picture_binding.h"

namespace avdec {
namespace {

using NamedOperation = std::tuple<std::string_view, double, bool>;
using SeededBox = std::tuple<int, int, int, int, uint64_t>;
using Drawn = std::pair<std::vector<NamedOperation>, std::vector<SeededBox>>;

enum class ClipLayout { kNchw, kNhwc, kCthw };

// Indices within a frame are ints, also where it has a margin.
constexpr py::ssize_t kMostFramePixels = 1 << 28;

void require_of_clip(bool holds, const char* rule) {
  if (!holds) throw Error(ErrorKind::kArgument, rule);
}

// Of the finished clips, whose first axis counts them.
struct Axes {
  int frames, channels, rows, columns;
};
constexpr Axes kAxesOfLayout[] = {{1, 2, 3, 4}, {1, 4, 2, 3}, {2, 1, 3, 4}};

FrameShape frame_shape_of(const py::array& outs, Axes axes, const OutputFormat& format) {
  const int channels = format.color == Color::kGray ? 1 : 3;
  require_of_clip(outs.ndim() == 5 && outs.shape(axes.channels) == channels &&
                      outs.itemsize() == bytes_of(format.type) &&
                      (outs.flags() & py::array::c_style),
                  "out must be contiguous, and hold the clips in the layout and type asked for");
  const py::ssize_t height = outs.shape(axes.rows), width = outs.shape(axes.columns);
  require_of_clip(height > 0 && width > 0 && height <= kMostFramePixels / width,
                  "a frame to augment must have from 1 to 2**28 pixels");
  return {channels, static_cast<int>(width), static_cast<int>(height)};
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

std::shared_ptr<ClipAugmentations> make_augmentations(
    py::array outs, const std::vector<Drawn>& draws, std::string_view color, std::string_view dtype,
    std::string_view layout_name, std::array<double, 3> mean, std::array<double, 3> deviation,
    bool is_normalized) {
  OutputFormat format{
      .color = value_named<Color>(color, {"rgb", "bgr", "gray"}),
      .type = value_named<SampleType>(dtype, {"uint8", "uint16", "float32", "float16", "bfloat16"}),
      .mean = mean,
      .deviation = deviation};
  const auto layout = value_named<ClipLayout>(layout_name, {"NCHW", "NHWC", "CTHW"});
  const Axes axes = kAxesOfLayout[static_cast<int>(layout)];
  const FrameShape shape = frame_shape_of(outs, axes, format);
  require_of_clip(outs.shape(0) == std::ssize(draws), "each clip needs its draw");
  const ptrdiff_t frame_count = outs.shape(axes.frames);
  const ptrdiff_t plane_bytes = ptrdiff_t{shape.width} * shape.height * outs.itemsize();
  format.plane_stride = layout == ClipLayout::kNhwc   ? 0
                        : layout == ClipLayout::kNchw ? plane_bytes
                                                      : plane_bytes * frame_count;
  const ptrdiff_t frame_stride = plane_bytes * (layout == ClipLayout::kCthw ? 1 : shape.channels);
  auto first_frame = static_cast<uint8_t*>(outs.mutable_data());
  std::vector<ClipAugmentations::Clip> clips;
  for (const auto& [operations, boxes] : draws) {
    clips.push_back({augmentation_of(operations, boxes, shape),
                     {first_frame, frame_stride, format, is_normalized}});
    first_frame += frame_count * shape.channels * plane_bytes;
  }
  return std::make_shared<ClipAugmentations>(
      ClipAugmentations{std::move(outs), std::move(clips), frame_count, shape});
}

void apply_to(const ClipAugmentations& augmentations,
              py::array_t<uint8_t, py::array::c_style> clips) {
  const auto [channels, width, height] = augmentations.shape;
  const std::array<py::ssize_t, 5> shape{std::ssize(augmentations.clips), augmentations.frame_count,
                                         channels, height, width};
  require_of_clip(std::ranges::equal(std::span(clips.shape(), clips.ndim()), shape),
                  "the clips must have the shape (clips, frames, channels, height, width) of out");
  uint8_t* const decoded = clips.mutable_data();
  const auto outs = static_cast<const uint8_t*>(augmentations.outs.data());
  require_of_clip(std::less_equal()(decoded + clips.nbytes(), outs) ||
                      std::less_equal()(outs + augmentations.outs.nbytes(), decoded),
                  "out must not share memory with the clips");
  const py::gil_scoped_release released;
  augmentations.apply(decoded);
}

}  // namespace

void bind_augment(py::module_& module) {
  py::classh<ClipAugmentations>(module, "ClipAugmentations")
      .def(py::init(&make_augmentations))
      .def("apply", &apply_to, py::arg("clips").noconvert());
}

}  // namespace avdec
