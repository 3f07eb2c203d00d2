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

// Finds av's extension without importing av, which takes longer than all of avdec.
void load_ffmpeg() {
  const py::object package = py::module_::import("importlib.util").attr("find_spec")("av");
  const py::object core =
      package.is_none()
          ? package
          : py::module_::import("importlib.machinery")
                .attr("PathFinder")
                .attr("find_spec")("av._core", package.attr("submodule_search_locations"));
  if (core.is_none()) throw py::import_error("avdec needs av: pip install 'av>=17.1,<19'");
  const auto path = py::module_::import("os").attr("fsencode")(core.attr("origin"));
  const auto text = path.cast<std::string>();
  const py::gil_scoped_release released;
  ff::load(text);  // pybind11 reports a failure here as an ImportError
}

}  // namespace
}  // namespace avdec

PYBIND11_MODULE(_native, module) {
  avdec::load_ffmpeg();
  avdec::prepare_for_shutdown();
  pybind11::register_local_exception_translator(&avdec::translate);
  avdec::bind_input(module);
  avdec::bind_container(module);
  avdec::bind_audio(module);
  avdec::bind_video(module);
}
