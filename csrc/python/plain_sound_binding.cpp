#include <system_error>

#include "audio/plain_sound.h"
#include "python/bindings.h"

namespace avdec {
namespace {

// Gives the reader, the file's stamp and what describes the sound, in the order of
// _session/plain_sound.py. None also where opening fails, which the usual way then reports.
py::object open_sound(const std::string& path, int64_t offset, std::optional<int64_t> length,
                      const Limits& limits, std::shared_ptr<Stats> stats,
                      std::optional<double> timeout_seconds, bool on_main_thread) {
  std::unique_ptr<AudioReader> reader;
  FileStatus status;
  AudioFormat format;
  int64_t sample_count = 0;
  const char *codec = nullptr, *sample_format = nullptr;
  try {
    const py::gil_scoped_release released;
    if (std::unique_ptr<Source> file = open_regular_file(path, status)) {
      auto input =
          std::make_shared<Input>(std::move(file), offset, length, limits, std::move(stats));
      begin_call(*input, timeout_seconds, on_main_thread);
      reader = open_plain_sound(std::move(input));
    }
    if (reader) {
      format = reader->source().format();
      sample_count = reader->source().spans().front().length;
      codec = ff::avcodec_get_name(reader->container().streams().front().codec->codec_id);
      sample_format = ff::av_get_sample_fmt_name(format.sample_format);
    }
  } catch (const Error&) {
    return py::none();
  } catch (const std::system_error&) {
    return py::none();
  }
  if (!reader) return py::none();
  Container& container = reader->container();
  const StreamHeader& header = container.streams().front();
  return py::make_tuple(
      freed_without_gil(std::move(reader)),
      py::make_tuple(status.inode, status.size, status.modified_nanoseconds),
      py::make_tuple(format.sample_rate, format.channels, sample_format, format.start_seconds),
      sample_count,
      py::make_tuple(container.format(), container.input().size(), codec, header.codec->sample_rate,
                     header.codec->ch_layout.nb_channels, header.time_base.den,
                     header.codec->bit_rate, header.start_pts, header.duration_ticks));
}

}  // namespace

void bind_plain_sound(py::module_& module) {
  module.def("open_plain_sound", &open_sound);
}

}  // namespace avdec
