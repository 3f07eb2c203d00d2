#include <atomic>
#include <system_error>

#include "base/error.h"
#include "ffmpeg/api.h"
#include "index/video_index.h"
#include "python/bindings.h"
#include "python/shutdown.h"

namespace avdec {
namespace {

void raise(const Error& error) {
  const char* name = "InternalError";
  switch (error.kind()) {
    case ErrorKind::kInvalidMedia:
      name = "InvalidMediaError";
      break;
    case ErrorKind::kDamagedMedia:
      name = "DamagedMediaError";
      break;
    case ErrorKind::kLimit:
      name = "LimitError";
      break;
    case ErrorKind::kTimeout:
      name = "DecodeTimeout";
      break;
    case ErrorKind::kArgument:
      return py::set_error(PyExc_ValueError, error.what());
    case ErrorKind::kInternal:
      break;
  }
  py::set_error(py::module_::import("avdec._base.errors").attr(name), error.what());
}

void translate(std::exception_ptr failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const Error& error) {
    raise(error);
  } catch (const IndexContradicted& error) {
    py::set_error(py::module_::import("avdec._base.errors").attr("IndexContradicted"),
                  error.what());
  } catch (const std::system_error& error) {
    py::set_error(PyExc_OSError, py::make_tuple(error.code().value(), error.what()));
  }
}

void load_ffmpeg(const std::string& library_path) {
  const py::gil_scoped_release released;
  ff::load(library_path);
}

// Returns what was there. Python has no atomic step on memory that processes share.
template <typename Count>
Count count_up(py::array_t<Count, py::array::c_style>& counts, py::ssize_t place) {
  return std::atomic_ref(counts.mutable_at(place)).fetch_add(1);
}

}  // namespace
}  // namespace avdec

PYBIND11_MODULE(AVDEC_MODULE_NAME, module) {
  module.def("load_ffmpeg", &avdec::load_ffmpeg);
  module.def("count_up", &avdec::count_up<uint16_t>, pybind11::arg().noconvert(), pybind11::arg());
  module.def("count_up", &avdec::count_up<int64_t>, pybind11::arg().noconvert(), pybind11::arg());
  avdec::prepare_for_shutdown();
  pybind11::register_local_exception_translator(&avdec::translate);
  avdec::bind_input(module);
  avdec::bind_container(module);
  avdec::bind_audio(module);
  avdec::bind_video(module);
  avdec::bind_plain_read(module);
  avdec::bind_plain_sound(module);
  avdec::bind_augment(module);
  avdec::bind_model_input(module);
  avdec::bind_mel(module);
}
