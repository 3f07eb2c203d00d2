// A Python module for the tests that compare with PyAV and torch: converts frames that PyAV holds,
// with the kernels of a chosen instruction set.
#include <array>
#include <string>
#include <vector>

#include "base/error.h"
#include "image/kernels.h"
#include "image/picture_converter.h"
#include "python/picture_binding.h"

namespace avdec {
namespace {

std::vector<std::string> kernel_names() {
  std::vector<std::string> names;
  for (const Kernels* kernels : usable_kernels()) names.emplace_back(kernels->name);
  return names;
}

const Kernels& kernels_named(const std::string& name) {
  for (const Kernels* kernels : usable_kernels()) {
    if (name == kernels->name) return *kernels;
  }
  throw Error(ErrorKind::kArgument, "this processor cannot run the kernels ", name);
}

PictureConverter make_converter(const std::string& kernels, std::array<int, 2> stored_size,
                                std::array<bool, 3> orientation, PictureSpec spec) {
  spec.stored_width = stored_size[0];
  spec.stored_height = stored_size[1];
  spec.orientation = {orientation[0], orientation[1], orientation[2]};
  return {spec, kernels_named(kernels)};
}

// The result borrows the planes of an av.VideoFrame.
AVFrame view_of_frame(const py::object& source) {
  const auto number = [&](const char* name) { return py::int_(source.attr(name)).cast<int>(); };
  AVFrame frame{};
  frame.width = number("width");
  frame.height = number("height");
  frame.format = number("format");
  frame.colorspace = static_cast<AVColorSpace>(number("colorspace"));
  frame.color_range = static_cast<AVColorRange>(number("color_range"));
  frame.color_trc = static_cast<AVColorTransferCharacteristic>(number("color_trc"));
  frame.color_primaries = static_cast<AVColorPrimaries>(number("color_primaries"));
  if (number("interlaced_frame")) frame.flags |= AV_FRAME_FLAG_INTERLACED;
  int index = 0;
  for (const py::handle plane : source.attr("planes")) {
    frame.data[index] = static_cast<uint8_t*>(PyLong_AsVoidPtr(plane.attr("buffer_ptr").ptr()));
    frame.linesize[index++] = plane.attr("line_size").cast<int>();
  }
  return frame;
}

void convert(PictureConverter& converter, const py::object& source,
             py::array_t<uint8_t, py::array::c_style> picture, int chroma_location) {
  if (static_cast<size_t>(picture.size()) != converter.spec().picture_bytes()) {
    throw Error(ErrorKind::kArgument, "the array does not have the size of the output");
  }
  AVFrame frame = view_of_frame(source);
  frame.chroma_location = static_cast<AVChromaLocation>(chroma_location);  // PyAV hides it
  uint8_t* pixels = picture.mutable_data();
  const py::gil_scoped_release released;
  converter.convert(frame, pixels);
}

void translate(std::exception_ptr failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kArgument) return py::set_error(PyExc_ValueError, error.what());
    if (error.kind() != ErrorKind::kInvalidMedia) throw;
    py::set_error(py::module_::import("avdec").attr("InvalidMediaError"), error.what());
  }
}

// This module has a table of FFmpeg's functions of its own.
void load_ffmpeg() {
  const auto path = py::module_::import("av._core").attr("__file__").cast<std::string>();
  const py::gil_scoped_release released;
  ff::load(path);
}

}  // namespace
}  // namespace avdec

PYBIND11_MODULE(image_binding, module) {
  using namespace avdec;
  load_ffmpeg();
  py::register_local_exception_translator(&translate);
  bind_picture_spec(module);
  module.def("kernel_names", &kernel_names);
  py::class_<PictureConverter>(module, "PictureConverter",
                               py::release_gil_before_calling_cpp_dtor())
      .def(py::init(&make_converter), py::arg("kernels"), py::arg("stored_size"),
           py::arg("orientation"), py::arg("spec"))
      .def("convert", &convert, py::arg("frame"), py::arg("picture").noconvert(),
           py::arg("chroma_location"));
}
