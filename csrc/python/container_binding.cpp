#include "demux/container.h"
#include "python/bindings.h"

namespace avdec {
namespace {

std::optional<double> to_double(AVRational ratio) {
  if (ratio.num <= 0 || ratio.den <= 0) return std::nullopt;
  return av_q2d(ratio);
}

struct StreamSummary {
  std::string kind;
  std::string codec;
  const StreamHeader* header;
};

std::vector<StreamSummary> summarise(const Container& container) {
  std::vector<StreamSummary> streams;
  for (const StreamHeader& header : container.streams()) {
    const char* kind = ff::av_get_media_type_string(header.codec->codec_type);
    streams.push_back({header.is_cover_art ? "cover_art" : (kind ? kind : "data"),
                       ff::avcodec_get_name(header.codec->codec_id), &header});
  }
  return streams;
}

py::object if_known(int64_t ticks) {
  return ticks == AV_NOPTS_VALUE ? py::object(py::none()) : py::int_(ticks);
}

py::list list_streams(const Container& container) {
  std::vector<StreamSummary> streams;
  {
    const py::gil_scoped_release released;
    streams = summarise(container);
  }
  using namespace py::literals;
  py::list result;
  for (const StreamSummary& stream : streams) {
    const StreamHeader& header = *stream.header;
    result.append(
        py::dict("index"_a = header.stream_index, "kind"_a = stream.kind, "codec"_a = stream.codec,
                 "best"_a = header.is_best, "default"_a = header.is_default,
                 "language"_a = py::bytes(header.language),
                 "pixel_aspect"_a = to_double(header.pixel_aspect), "width"_a = header.codec->width,
                 "height"_a = header.codec->height, "sample_rate"_a = header.codec->sample_rate,
                 "channels"_a = header.codec->ch_layout.nb_channels,
                 "time_base"_a = py::make_tuple(header.time_base.num, header.time_base.den),
                 "bit_rate"_a = header.codec->bit_rate, "start_pts"_a = if_known(header.start_pts),
                 "duration_ticks"_a = if_known(header.duration_ticks),
                 "base_fps"_a = to_double(header.base_frame_rate),
                 "frame_count"_a = header.frame_count, "obstacle"_a = header.obstacle));
  }
  return result;
}

}  // namespace

void bind_container(py::module_& module) {
  py::classh<Container>(module, "Container")
      .def(py::init([](std::shared_ptr<Input> input, bool trusts_sample_tables) {
             std::unique_ptr<Container> container;
             {
               const py::gil_scoped_release released;
               container = std::make_unique<Container>(std::move(input), trusts_sample_tables);
             }
             return freed_without_gil(std::move(container));
           }),
           py::arg("input"), py::arg("trusts_sample_tables") = true)
      .def_property_readonly("format", &Container::format)
      .def_property_readonly("is_fragmented",
                             [](const Container& container) {
                               return container.mp4() && container.mp4()->is_fragmented;
                             })
      .def("fingerprint", &Container::fingerprint, WithoutGil())
      .def(
          "lost_ranges",
          [](Container& container) {
            std::vector<std::pair<int64_t, int64_t>> ranges;
            for (const auto [start, end] : container.layout().losses())
              ranges.emplace_back(start, end);
            return ranges;
          },
          WithoutGil())
      .def("has_packets", &Container::has_packets, WithoutGil())
      .def("streams", &list_streams);
}

}  // namespace avdec
