#include "audio/audio_index.h"
#include "audio/audio_reader.h"
#include "audio/indexed_source.h"
#include "python/bindings.h"
#include "python/picture_binding.h"

namespace avdec {
namespace {

using SpanValues = std::tuple<int64_t, int64_t, int, double>;

// Fills target[:, place : place + count]. Returns the ranges of those samples that are damaged.
SampleRanges read_samples(AudioReader& reader, py::array target, std::string_view dtype,
                          int64_t place, int64_t count, const SpanValues& span, int64_t first,
                          int sample_rate, bool precise, bool silences_damage, bool by_speakers,
                          std::optional<int> channel, std::string_view resampler) {
  const auto type = value_named<AudioType>(
      dtype, {"uint8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"});
  const int bytes = bytes_of(type);
  if (target.ndim() != 2 || target.itemsize() != bytes || target.strides(1) != bytes || place < 0 ||
      count <= 0 || count > target.shape(1) - place) {
    throw Error(ErrorKind::kInternal, "the samples do not fit their array");
  }
  const SamplePlanes planes{.data = target.mutable_data(0, place),
                            .stride = target.strides(0) / bytes,
                            .channels = static_cast<int>(target.shape(0)),
                            .length = count,
                            .type = type,
                            .mix = by_speakers ? Mix::kSpeakers : Mix::kAverage};
  const AudioReadOptions options{precise, silences_damage, channel,
                                 value_named<ResamplerKind>(resampler, {"default", "high"})};
  const auto [first_sample, length, span_rate, seconds] = span;
  const py::gil_scoped_release released;
  return reader.read({first_sample, length, span_rate, seconds}, first, sample_rate, options,
                     planes);
}

std::tuple<int, int, std::string, double> describe_format(AudioReader& reader) {
  const AudioFormat format = reader.source().format();
  return {format.sample_rate, format.channels, ff::av_get_sample_fmt_name(format.sample_format),
          format.start_seconds};
}

std::vector<SpanValues> spans_of(AudioReader& reader) {
  std::vector<SpanValues> spans;
  for (const AudioSpan& span : reader.source().spans()) {
    spans.emplace_back(span.first_sample, span.length, span.sample_rate, span.seconds);
  }
  return spans;
}

void check_audio_bytes(double bytes, int64_t max_output_bytes) {
  constexpr double kBeyondAnyMemory = 0x1p60;
  const Limits limits{.max_output_bytes = std::min<int64_t>(max_output_bytes, int64_t{1} << 59)};
  limits.check_output_bytes(static_cast<int64_t>(std::min(bytes, kBeyondAnyMemory)),
                            "read the audio in shorter ranges");
}

}  // namespace

void bind_audio(py::module_& module) {
  py::register_local_exception<PositionsChanged>(module, "AudioPositionsChanged");

  py::classh<AudioIndex>(module, "AudioIndex")
      .def("to_bytes", [](const AudioIndex& index) { return to_python(index.to_bytes()); })
      .def_static("from_bytes", [](const py::buffer& data) {
        return AudioIndex::from_bytes(view_of(data.request()));
      });

  py::classh<AudioReader>(module, "AudioReader")
      .def(py::init([](std::shared_ptr<Container> container, int stream_index,
                       std::shared_ptr<const AudioIndex> index) {
             return freed_without_gil(std::make_unique<AudioReader>(
                 std::move(container), stream_index, std::move(index)));
           }),
           py::keep_alive<1, 2>())  // so that the reader is never the container's last owner
      // These two keep the reader alive, which is freed without the GIL.
      .def_property_readonly("container",
                             [](const std::shared_ptr<AudioReader>& reader) {
                               return std::shared_ptr<Container>(reader, &reader->container());
                             })
      .def_property_readonly("input",
                             [](const std::shared_ptr<AudioReader>& reader) {
                               return std::shared_ptr<Input>(reader, &reader->container().input());
                             })
      .def_property_readonly("index",
                             [](const AudioReader& reader) {
                               // Python can call nothing that changes it.
                               return std::const_pointer_cast<AudioIndex>(reader.index());
                             })
      .def_property_readonly(
          "max_output_bytes",
          [](const AudioReader& reader) { return reader.limits().max_output_bytes; })
      .def("format", &describe_format, WithoutGil())
      .def(
          "duration", [](AudioReader& reader) { return reader.source().duration(); }, WithoutGil())
      .def("spans", &spans_of, WithoutGil())
      .def("read", &read_samples);

  module.attr("AUDIO_HISTORY_VALUES") = kHistoryValues;
  module.def("check_audio_bytes", &check_audio_bytes);
}

}  // namespace avdec
