// The parts of the extension module.
//
// FFmpeg's log callback is shared with PyAV and may take the GIL, so everything that calls FFmpeg,
// destructors included, runs with the GIL released.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "base/bytes.h"

namespace avdec {

namespace py = pybind11;

using WithoutGil = py::call_guard<py::gil_scoped_release>;
using FreedWithoutGil = py::release_gil_before_calling_cpp_dtor;

inline ByteView view_of(const py::bytes& data) {
  const std::string_view text = data;
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline py::bytes to_python(ByteView data) {
  return {reinterpret_cast<const char*>(data.data()), data.size()};
}

void bind_input(py::module_& module);
void bind_container(py::module_& module);
void bind_audio(py::module_& module);
void bind_video(py::module_& module);

}  // namespace avdec
