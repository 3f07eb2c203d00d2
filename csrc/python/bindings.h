// The parts of the extension module.
//
// FFmpeg's log callback is shared with PyAV and may take the GIL, so everything that calls FFmpeg,
// destructors included, runs with the GIL released.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>

#include "base/bytes.h"

namespace avdec {

namespace py = pybind11;

using WithoutGil = py::call_guard<py::gil_scoped_release>;

// For an object whose last owner is Python. pybind11's release_gil_before_calling_cpp_dtor would
// crash a thread that is ended as it takes the GIL back; noexcept stops it first (shutdown.h).
template <class T>
std::shared_ptr<T> freed_without_gil(std::unique_ptr<T> object) {
  return {object.release(), [](T* unwanted) noexcept {
            PyThreadState* const thread = PyEval_SaveThread();
            delete unwanted;
            PyEval_RestoreThread(thread);
          }};
}

inline ByteView view_of(const py::bytes& data) {
  const std::string_view text = data;
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

// Of bytes, or of a plain memoryview of them.
inline ByteView view_of(const py::buffer_info& data) {
  return {static_cast<const uint8_t*>(data.ptr), static_cast<size_t>(data.size)};
}

inline py::bytes to_python(ByteView data) {
  return {reinterpret_cast<const char*>(data.data()), data.size()};
}

class Input;

// Sets the deadline, and on the main thread lets a signal end the call.
void begin_call(Input& input, std::optional<double> timeout_seconds, bool on_main_thread);

void bind_input(py::module_& module);
void bind_container(py::module_& module);
void bind_audio(py::module_& module);
void bind_video(py::module_& module);
void bind_plain_read(py::module_& module);
void bind_plain_sound(py::module_& module);
void bind_augment(py::module_& module);
void bind_model_input(py::module_& module);
void bind_mel(py::module_& module);

}  // namespace avdec
