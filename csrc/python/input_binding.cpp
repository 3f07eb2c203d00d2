#include "io/input.h"
#include "python/bindings.h"
#include "python/shutdown.h"

namespace avdec {
namespace {

// Keeps a Python buffer exported, and so in place, for as long as it is read.
class BufferSource final : public Source {
 public:
  explicit BufferSource(const py::buffer& buffer) {
    if (PyObject_GetBuffer(buffer.ptr(), &view_, PyBUF_SIMPLE) != 0) throw py::error_already_set();
  }
  BufferSource(const BufferSource&) = delete;
  BufferSource& operator=(const BufferSource&) = delete;
  ~BufferSource() override {
    const GilAcquired gil;
    PyBuffer_Release(&view_);
  }

  int64_t size() const override { return view_.len; }

  void read_at(int64_t offset, std::span<uint8_t> target) override {
    std::copy_n(static_cast<const uint8_t*>(view_.buf) + offset, target.size(), target.begin());
  }

 private:
  Py_buffer view_;
};

// Calls a Python object's `read_at(offset, count) -> bytes`, and its `announce(ranges)` if it has
// one. Its exceptions come back unchanged.
class CallbackSource final : public Source {
 public:
  explicit CallbackSource(const py::object& reader)
      : reader_(reader),
        size_(reader.attr("size").cast<int64_t>()),
        may_be_remote_(py::getattr(reader, "may_be_remote", py::bool_(true)).cast<bool>()),
        takes_announcements_(py::hasattr(reader, "announce")) {}
  ~CallbackSource() override {
    const GilAcquired gil;
    reader_ = py::object();
  }

  int64_t size() const override { return size_; }
  bool is_local() const override { return false; }
  bool may_be_remote() const override { return may_be_remote_; }

  void read_at(int64_t offset, std::span<uint8_t> target) override {
    const GilAcquired gil;
    const auto answer = py::reinterpret_steal<py::object>(call_read_at(offset, target.size()));
    if (!answer) throw py::error_already_set();
    const py::bytes data = answer;
    const ByteView view = view_of(data);
    if (view.size() != target.size()) throw Error(ErrorKind::kInternal, "a read came back short");
    std::ranges::copy(view, target.begin());
  }

  void announce(std::span<const ByteRange> ranges) override {
    if (!takes_announcements_) return;
    const GilAcquired gil;
    py::list pairs;
    for (const ByteRange& range : ranges) pairs.append(py::make_tuple(range.start, range.end));
    if (!py::reinterpret_steal<py::object>(call_announce(pairs))) throw py::error_already_set();
  }

 private:
  // A thread that is ended in a call must stop here, before it frees anything (shutdown.h).
  PyObject* call_read_at(long long offset, unsigned long long count) const noexcept {
    return PyObject_CallMethod(reader_.ptr(), "read_at", "LK", offset, count);
  }
  PyObject* call_announce(const py::list& pairs) const noexcept {
    return PyObject_CallMethod(reader_.ptr(), "announce", "(O)", pairs.ptr());
  }

  py::object reader_;
  int64_t size_;
  bool may_be_remote_;
  bool takes_announcements_;
};

std::unique_ptr<Source> make_source(const py::object& source) {
  if (py::isinstance<py::int_>(source)) return make_file_source(source.cast<int>());
  if (py::isinstance<FileMapping>(source)) {
    return make_mapped_source(source.cast<std::shared_ptr<FileMapping>>());
  }
  if (py::isinstance<py::buffer>(source)) return std::make_unique<BufferSource>(source);
  return std::make_unique<CallbackSource>(source);
}

void poll_signals() {
  const GilAcquired gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

void begin_call(Input& input, std::optional<double> timeout_seconds, bool on_main_thread) {
  input.watch().begin(timeout_seconds, on_main_thread ? &poll_signals : nullptr);
}

void bind_input(py::module_& module) {
  py::class_<Limits>(module, "Limits")
      .def(py::init<int64_t, int64_t, int64_t, int64_t>(), py::arg("max_pixels"),
           py::arg("max_streams"), py::arg("max_index_entries"), py::arg("max_output_bytes"));

  py::classh<Stats>(module, "Stats").def(py::init()).def("read", [](const Stats& stats) {
    return std::tuple(stats.bytes_read.load(), stats.seeks.load(), stats.packets_decoded.load(),
                      stats.packets_skipped.load());
  });

  py::classh<FileMapping>(module, "FileMapping").def(py::init<int>(), py::arg("descriptor"));

  py::classh<Input>(module, "Input")
      .def(py::init([](const py::object& source, int64_t offset, std::optional<int64_t> length,
                       const Limits& limits, std::shared_ptr<Stats> stats, std::string suffix) {
             return std::make_shared<Input>(make_source(source), offset, length, limits, stats,
                                            std::move(suffix));
           }),
           py::arg("source"), py::arg("offset"), py::arg("length"), py::arg("limits"),
           py::arg("stats"), py::arg("suffix") = "")
      .def_property_readonly("size", &Input::size)
      .def("blanks", [](const Input& input) { return input.blanks().list(); })
      .def_property_readonly("is_local", &Input::is_local)
      .def("begin_call", &begin_call)
      .def("read", [](Input& input, int64_t offset, size_t count) {
        Bytes data;
        {
          const py::gil_scoped_release released;
          data = input.read(offset, count);
        }
        return to_python(data);
      });
}

}  // namespace avdec
