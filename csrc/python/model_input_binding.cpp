// Frames that are already in memory, as a model's input.
#include "base/error.h"
#include "image/rgb_converter.h"
#include "python/bindings.h"
#include "video/frame_output.h"

namespace avdec {
namespace {

// `frames` is (N, 3, H, W), packed or in planes. `pixels` is laid out as a FrameOutput's, with
// `clip_length` pictures in each clip. The last frame fills up the last clip.
template <typename Value>
void convert_frames(const py::array_t<Value, 0>& frames, const PictureSpec& spec,
                    size_t clip_length, py::array_t<uint8_t, py::array::c_style>& pixels) {
  const auto view = frames.template unchecked<4>();
  const auto stride = [&](int axis) { return frames.strides(axis) / frames.itemsize(); };
  const size_t frame_count = view.shape(0);
  const size_t clip_count = (frame_count + clip_length - 1) / clip_length;
  if (view.shape(1) != 3 || view.shape(2) != spec.crop.height || view.shape(3) != spec.crop.width ||
      (view.shape(3) > 1 && stride(3) != (stride(1) == 1 ? 3 : 1)) ||
      (std::is_same_v<Value, float> && spec.resizes()) || spec.output.plane_stride == 0 ||
      !is_room_for(pixels.size(), std::vector(clip_count, spec), clip_count * clip_length)) {
    throw Error(ErrorKind::kInternal, "the frames do not fit the output");
  }
  std::vector<RgbPicture<Value>> sources;
  for (size_t i = 0; i < clip_count * clip_length; ++i) {
    sources.push_back({view.data(std::min(i, frame_count - 1), 0, 0, 0), stride(1), stride(2)});
  }
  uint8_t* const output = pixels.mutable_data();
  const py::gil_scoped_release released;
  RgbConverter converter(spec, *usable_kernels().front());
  for (size_t first = 0; first < sources.size(); first += clip_length) {
    converter.convert<Value>({&sources[first], clip_length}, output + first * spec.picture_bytes());
  }
}

}  // namespace

void bind_model_input(py::module_& module) {
  const auto bind = [&](auto function) {
    module.def("convert_frames", function, py::arg("frames").noconvert(), py::arg("spec"),
               py::arg("clip_length"), py::arg("pixels").noconvert());
  };
  bind(&convert_frames<uint8_t>);
  bind(&convert_frames<float>);
}

}  // namespace avdec
