#include <algorithm>
#include <variant>

#include "image/buffer.h"
#include "python/augment_binding.h"
#include "python/bindings.h"
#include "video/frame_output.h"
#include "video/plain_read.h"

namespace avdec {
namespace {

using FrameIndices = py::array_t<int64_t, py::array::c_style>;
using Seconds = py::array_t<double, py::array::c_style>;
// Where the pixels go: into an array, or through augmentation.
using PixelTarget = std::variant<py::array, std::shared_ptr<ClipAugmentations>>;

// Takes all its arguments before it runs, since Python is slowest just after a decode.
struct PreparedRead {
  PlainRead read;
  Seconds seconds;
  PixelTarget target;

  uint64_t run() { return run_on(std::nullopt); }

  uint64_t run_on_fetched(const py::buffer& content, std::optional<int64_t> stamp) {
    const py::buffer_info exported = content.request();
    return run_on(FetchedFile{view_of(exported), stamp});
  }

  uint64_t run_on(const std::optional<FetchedFile>& fetched) {
    const std::span times(seconds.mutable_data(), seconds.size());
    py::array* const array = std::get_if<py::array>(&target);
    const auto pixels = static_cast<uint8_t*>(array ? array->mutable_data() : nullptr);
    const py::gil_scoped_release released;
    if (array) return read_plainly(read, fetched, pixels, times);
    const ClipAugmentations& augmentations = *std::get<1>(target);
    thread_local Buffer<uint8_t> decoded;
    decoded.resize(std::max(decoded.size(), augmentations.decoded_bytes()));
    const uint64_t state = read_plainly(read, fetched, decoded.data(), times);
    if (state != 0) augmentations.apply(decoded.data());
    return state;
  }
};

size_t bytes_of_target(const PixelTarget& target) {
  const py::array* const array = std::get_if<py::array>(&target);
  if (!array) return std::get<1>(target)->decoded_bytes();
  return array->flags() & py::array::c_style ? array->nbytes() : 0;
}

PreparedRead prepare_read(std::string path, int64_t offset, std::optional<int64_t> length,
                          std::string version, uint64_t checked_state, const Limits& limits,
                          std::optional<double> timeout, bool rotate, int32_t frame_count,
                          int width, int height, const FrameIndices& indices,
                          std::vector<PictureSpec> specs, Seconds seconds, PixelTarget target) {
  const std::span<const int64_t> frames(indices.data(), indices.size());
  if (std::ranges::any_of(frames, [&](int64_t i) { return i < 0 || i >= frame_count; })) {
    throw Error(ErrorKind::kInternal, "a frame index is out of range");
  }
  if (seconds.size() != indices.size() ||
      !is_room_for(bytes_of_target(target), specs, frames.size())) {
    throw Error(ErrorKind::kInternal, "the output has the wrong size");
  }
  return {{std::move(path), offset, length, std::move(version), limits, timeout, rotate,
           frame_count, width, height, checked_state,
           std::vector<int32_t>(frames.begin(), frames.end()), std::move(specs)},
          std::move(seconds),
          std::move(target)};
}

}  // namespace

void bind_plain_read(py::module_& module) {
  py::class_<PreparedRead>(module, "PlainRead")
      .def(py::init(&prepare_read))
      .def("run", &PreparedRead::run)
      .def("run_on_fetched", &PreparedRead::run_on_fetched);
}

}  // namespace avdec
