#include <algorithm>
#include <set>

#include "image/float_route.h"
#include "image/orientation.h"
#include "index/builders.h"
#include "index/clock.h"
#include "index/first_frame.h"
#include "index/upgrade.h"
#include "python/bindings.h"
#include "python/picture_binding.h"
#include "video/tolerance.h"
#include "video/video_reader.h"

namespace avdec {
namespace {

using Indices = py::array_t<int64_t, py::array::c_style | py::array::forcecast>;
using Pixels = py::array_t<uint8_t, py::array::c_style>;

const StreamHeader& header_of(const Container& container, int stream_index) {
  return container.streams().at(stream_index);
}

Indices to_array(const std::vector<int32_t>& values) {
  Indices array(std::ssize(values));
  std::ranges::copy(values, array.mutable_data());
  return array;
}

std::vector<int32_t> checked_frames(const VideoIndex& index, const Indices& indices) {
  const std::span<const int64_t> frames(indices.data(), indices.size());
  if (std::ranges::any_of(frames,
                          [&](int64_t i) { return i < 0 || i >= std::ssize(index.frames); })) {
    throw Error(ErrorKind::kInternal, "a frame index is out of range");
  }
  return {frames.begin(), frames.end()};
}

// When each of the frames appears, and for how many seconds.
py::tuple frame_times(const VideoIndex& index, const Indices& indices) {
  py::array_t<double> starts(indices.size()), durations(indices.size());
  double *start = starts.mutable_data(), *duration = durations.mutable_data();
  for (const int32_t i : checked_frames(index, indices)) {
    const int64_t ticks = index.frames[i].ticks;
    const bool is_last = i + 1 == std::ssize(index.frames);
    *start++ = index.seconds_of(ticks);
    *duration++ =
        index.seconds_of(is_last ? index.last_duration_ticks : index.frames[i + 1].ticks - ticks);
  }
  return py::make_tuple(starts, durations);
}

// A read-only view, which keeps the index alive.
py::array frame_ticks(const py::object& owner) {
  const std::vector<FrameEntry>& frames = owner.cast<const VideoIndex&>().frames;
  py::array_t<int64_t> ticks({frames.size()}, {sizeof(FrameEntry)}, &frames[0].ticks, owner);
  ticks.attr("flags").attr("writeable") = false;
  return ticks;
}

Indices keyframes(const VideoIndex& index) {
  std::vector<int32_t> frames;
  for (const StartPoint& start : index.starts) {
    const int32_t first = start.first_frame_index;
    if (index.frames[first].packet_index == start.packet_index) frames.push_back(first);
  }
  return to_array(frames);
}

Indices cheapest(const VideoIndex& index, const Indices& wanted, const Indices& lowest,
                 const Indices& highest) {
  const auto frames = checked_frames(index, wanted);
  const auto lows = checked_frames(index, lowest), highs = checked_frames(index, highest);
  std::vector<Leeway> leeways;
  for (size_t i = 0; i < std::min({frames.size(), lows.size(), highs.size()}); ++i) {
    leeways.push_back({frames[i], lows[i], highs[i]});
  }
  return to_array(choose_cheapest(index.starts, leeways));
}

// What only a decoded frame tells.
struct PixelFacts {
  const char *format, *matrix, *range, *primaries, *transfer;
  int bit_depth;
  AVRational pixel_aspect;
};

PixelFacts read_pixel_facts(Container& container, const StreamHeader& header,
                            const VideoIndex& index) {
  const Owned<AVFrame> frame = decode_first_frame(container, header, index);
  const AVPixFmtDescriptor& layout =
      *ff::av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame->format));
  return {layout.name,
          ff::av_color_space_name(frame->colorspace),
          ff::av_color_range_name(frame->color_range),
          ff::av_color_primaries_name(frame->color_primaries),
          ff::av_color_transfer_name(frame->color_trc),
          layout.comp[0].depth,
          header.pixel_aspect.num > 0 ? header.pixel_aspect : frame->sample_aspect_ratio};
}

py::dict describe_pixels(Container& container, int stream_index, const VideoIndex& index) {
  PixelFacts facts;
  {
    const py::gil_scoped_release released;
    facts = read_pixel_facts(container, header_of(container, stream_index), index);
  }
  const auto name = [](const char* text) {
    const std::string_view given = text ? text : "unknown";
    return given == "unknown" || given == "reserved" ? std::nullopt : std::optional(given);
  };
  const AVRational aspect = facts.pixel_aspect;
  using namespace py::literals;
  return py::dict("pixel_format"_a = facts.format, "bit_depth"_a = facts.bit_depth,
                  "color_matrix"_a = name(facts.matrix), "color_range"_a = name(facts.range),
                  "color_primaries"_a = name(facts.primaries),
                  "color_transfer"_a = name(facts.transfer),
                  "pixel_aspect"_a = aspect.num > 0 && aspect.den > 0 ? av_q2d(aspect) : 1.0);
}

// Clips that were joined may differ in matrix and range. This gives those of the first, if so.
std::optional<std::pair<int, bool>> common_yuv_coding(Container& container, int stream_index,
                                                      const VideoIndex& index) {
  if (index.clips.empty() && !index.headers_change) return std::nullopt;
  const Owned<AVFrame> frame =
      decode_first_frame(container, header_of(container, stream_index), index);
  const YuvCoding coding = yuv_coding_of(format_of(*frame));
  return std::pair(coding.matrix, coding.full_range);
}

// Returns whether each picture shows its own frame. `pixels` is the output's memory, as bytes. It
// holds a clip for each of `specs`.
py::array_t<bool> read_frames(VideoReader& reader, const Indices& indices, Pixels& pixels,
                              std::vector<PictureSpec> specs, bool rotate, bool replaces_damaged,
                              bool expects_more, std::optional<std::pair<int, bool>> yuv_coding) {
  const size_t count = indices.size();
  if (!is_room_for(pixels.size(), specs, count)) {
    throw Error(ErrorKind::kInternal, "the output has the wrong size");
  }
  for (PictureSpec& spec : specs) {
    if (yuv_coding) spec.output.yuv_coding = {yuv_coding->first, yuv_coding->second};
  }
  FrameOutput output(for_stream(std::move(specs), reader.index().geometry, rotate),
                     pixels.mutable_data(), checked_frames(reader.index(), indices),
                     reader.watch());
  {
    const py::gil_scoped_release released;
    reader.read(output, {replaces_damaged, expects_more});
  }
  py::array_t<bool> is_own(count);
  std::transform(indices.data(), indices.data() + count, output.frame_indices().begin(),
                 is_own.mutable_data(), std::equal_to());
  return is_own;
}

void bind_index(py::module_& module) {
  using Index = const VideoIndex&;
  py::classh<VideoIndex>(module, "VideoIndex")
      .def(py::init([](Container& container, int stream_index, int lowest_tier,
                       std::optional<size_t> most_frames, bool has_checked_joins) {
             const py::gil_scoped_release released;
             return build_video_index(container, header_of(container, stream_index),
                                      {static_cast<IndexTier>(lowest_tier),
                                       most_frames.value_or(SIZE_MAX), has_checked_joins});
           }),
           py::arg("container"), py::arg("stream_index"), py::arg("lowest_tier"),
           py::arg("most_frames") = py::none(), py::arg("has_checked_joins") = false)
      .def_static(
          "from_bytes",
          [](const py::buffer& data) { return VideoIndex::from_bytes(view_of(data.request())); })
      .def("to_bytes", [](Index index) { return to_python(index.to_bytes()); })
      .def(
          "upgraded",
          [](Index index, Container& container, int stream_index) {
            return upgrade_video_index(container, header_of(container, stream_index), index);
          },
          WithoutGil())
      .def_property_readonly("tier", [](Index index) { return static_cast<int>(index.tier); })
      .def_property_readonly("num_frames", [](Index index) { return index.frames.size(); })
      .def_property_readonly(
          "time_base",
          [](Index index) { return std::pair(index.time_base.num, index.time_base.den); })
      .def_property_readonly("undecodable_head_packets",
                             [](Index index) {
                               return std::min(index.stray_packet_count,
                                               index.frames[0].packet_index);
                             })
      .def_readonly("has_checked_joins", &VideoIndex::has_checked_joins)
      .def_property_readonly("num_starts", [](Index index) { return index.starts.size(); })
      .def_readonly("first_pts", &VideoIndex::first_pts)
      .def_readonly("last_duration_ticks", &VideoIndex::last_duration_ticks)
      .def_property_readonly(
          "stored_size",
          [](Index index) { return std::pair(index.geometry.width, index.geometry.height); })
      .def_property_readonly(
          "rotation", [](Index index) { return rotation_degrees(index.geometry.orientation); })
      .def_property_readonly("is_mirrored",
                             [](Index index) { return is_mirrored(index.geometry.orientation); })
      .def("frame_ticks", &frame_ticks)
      .def("frame_times", &frame_times)
      .def("keyframes", &keyframes)
      .def("cheapest", &cheapest);
}

}  // namespace

void bind_video(py::module_& module) {
  bind_index(module);
  bind_picture_spec(module);
  py::classh<VideoReader>(module, "VideoReader")
      .def(py::init([](Container& container, int stream_index, std::shared_ptr<VideoIndex> index,
                       int threads) {
             return freed_without_gil(std::make_unique<VideoReader>(
                 container, header_of(container, stream_index), std::move(index), threads));
           }),
           py::keep_alive<1, 2>())
      .def("held_bytes", &VideoReader::held_bytes)
      .def(
          "announce",
          [](VideoReader& reader, const std::set<int32_t>& frame_indices) {
            const std::vector<int32_t> rising(frame_indices.begin(), frame_indices.end());
            if (!rising.empty() &&
                (rising.front() < 0 || rising.back() >= std::ssize(reader.index().frames))) {
              throw Error(ErrorKind::kInternal, "a frame index is out of range");
            }
            reader.announce(rising);
          },
          WithoutGil())
      .def("read", &read_frames, py::arg("indices"), py::arg("pixels").noconvert(),
           py::arg("specs"), py::arg("rotate"), py::arg("replaces_damaged"),
           py::arg("expects_more"), py::arg("yuv_coding"));
  module.def("describe_pixels", &describe_pixels);
  module.def("common_yuv_coding", &common_yuv_coding, WithoutGil());
  module.def(
      "stated_frame_rate",
      [](Container& container, int stream_index, const VideoIndex* index) {
        return av_q2d(stated_frame_rate(container, header_of(container, stream_index), index));
      },
      WithoutGil());
  module.def(
      "stored_video_duration",
      [](Container& container, int stream_index) {
        return stored_duration(container, header_of(container, stream_index));
      },
      WithoutGil());
}

}  // namespace avdec
