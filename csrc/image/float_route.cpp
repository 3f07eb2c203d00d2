#include "image/float_route.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/error.h"
#include "image/float_resizer.h"
#include "image/orientation.h"
#include "image/pixel_writer.h"
#include "image/reformat_route.h"
#include "image/resizer.h"
#include "image/swscale_model.h"
#include "image/tone_map.h"

namespace avdec {
namespace {

constexpr int kToneMapWhite = UINT16_MAX;

const AVPixFmtDescriptor& descriptor_of(const FrameFormat& format) {
  return *ff::av_pix_fmt_desc_get(format.pixel_format);
}

bool is_rgb(const FrameFormat& format) {
  return descriptor_of(format).flags &
         (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_XYZ | AV_PIX_FMT_FLAG_PAL);
}

// Resizes some planes of a frame, strip by strip, and mixes them into the output's channels.
class MixingRoute : public Route {
 public:
  MixingRoute(const PictureSpec& spec, const FrameFormat& format, const Kernels& kernels,
              const ColorMix& mix, float bar_value = 0)
      : kernels_(kernels),
        layout_(sample_layout(format.pixel_format).value()),
        axes_(stored_axes(spec)),
        transposes_(spec.orientation.transpose),
        padded_width_(round_up(axes_.across.outputs, kColumnMultiple)),
        mix_(mix),
        writer_(spec, kernels, bar_value),
        values_(size_t{kStripRows} * padded_width_ * mix.planes) {}

  void add_plane(int component, Filter down, Filter across) {
    planes_.push_back({layout_.planes[component],
                       {std::move(down), std::move(across), transposes_, layout_.depth, kernels_}});
  }

  void map_tones(const FrameFormat& format) {
    tone_map_.emplace(format, layout_.depth, kToneMapWhite);
  }

  void convert(const AVFrame& frame, uint8_t* picture) override {
    const size_t count = size_t{kStripRows} * padded_width_;
    const int width = axes_.across.outputs, height = axes_.down.outputs;
    writer_.begin(picture);
    for (int top = 0; top < height; top += kStripRows) {
      for (size_t i = 0; i < planes_.size(); ++i) {
        auto& [number, resizer] = planes_[i];
        resizer.resize_strip(&values_[i * count], frame.data[number], frame.linesize[number], top);
      }
      if (tone_map_) kernels_.map_tones(values_.data(), count, *tone_map_);
      kernels_.mix_planes(values_.data(), count, mix_);
      const int rows = std::min(kStripRows, height - top);
      if (transposes_) {
        writer_.write_planes({top, 0, rows, width}, values_.data(), count, kStripRows);
      } else {
        writer_.write_planes({0, top, width, rows}, values_.data(), count, padded_width_);
      }
    }
  }

 private:
  struct Plane {
    int number;  // in the frame
    FloatResizer resizer;
  };

  const Kernels& kernels_;
  PlanarLayout layout_;
  StoredAxes axes_;
  bool transposes_;
  int padded_width_;
  ColorMix mix_;
  std::optional<ToneMap> tone_map_;
  PixelWriter writer_;
  std::vector<Plane> planes_;
  Buffer<float> values_;
};

ColorMix mix_for(const PictureSpec& spec, const FrameFormat& format) {
  const bool is_gray = spec.output.color == Color::kGray;
  if (maps_tones(spec, format)) return mix_from_rgb(kToneMapWhite, is_gray);
  if (spec.output.keeps_codes) return mix_to_codes(descriptor_of(format).comp[0].depth);
  return is_gray ? mix_to_luma(format) : mix_to_rgb(format);
}

// To RGB, BGR or gray.
std::unique_ptr<Route> color_route(const PictureSpec& spec, const FrameFormat& format,
                                   const Kernels& kernels) {
  const ColorMix mix = mix_for(spec, format);
  auto route = std::make_unique<MixingRoute>(spec, format, kernels, mix);
  if (maps_tones(spec, format)) route->map_tones(format);
  const StoredAxes axes = stored_axes(spec);
  const Filter down = make_filter(axes.down, spec.interpolation);
  const Filter across = make_filter(axes.across, spec.interpolation);
  route->add_plane(0, down, across);
  if (mix.planes == 1 || sample_layout(format.pixel_format)->gray) return route;
  const ChromaGrid grid = interpolated_chroma(format);
  const Filter chroma_down = subsample(down, grid.down);
  const Filter chroma_across = subsample(across, grid.across);
  for (const int component : {1, 2}) route->add_plane(component, chroma_down, chroma_across);
  return route;
}

// From bytes to bytes, which is quicker without floats.
class BytePlaneRoute : public Route {
 public:
  BytePlaneRoute(const PictureSpec& spec, const Kernels& kernels, const StoredAxes& axes, int plane)
      : resizer_(spec, kernels, axes), plane_(plane) {}

  void convert(const AVFrame& frame, uint8_t* picture) override {
    resizer_.resize_plane(frame.data[plane_], frame.linesize[plane_], picture);
  }

 private:
  Resizer resizer_;
  int plane_;
};

// Each plane is a gray picture of its own.
class Yuv420Route : public Route {
 public:
  Yuv420Route(const PictureSpec& spec, const FrameFormat& format, const Kernels& kernels) {
    const PlanarLayout layout = sample_layout(format.pixel_format).value();
    const ColorMix mix = mix_in_own_range(format);
    const bool resizes_bytes = layout.depth == 8 && spec.output.type == SampleType::kUint8 &&
                               spec.resizes() && spec.bars == Bars{};
    size_t offset = 0;
    for (int component = 0; component < 3; ++component) {
      const PictureSpec plane = plane_of(spec, component > 0 ? 2 : 1);
      StoredAxes axes = stored_axes(plane);
      if (component > 0) {
        axes.down.shift = layout.chroma_shift_y;
        axes.across.shift = layout.chroma_shift_x;
      }
      if (resizes_bytes) {
        planes_.emplace_back(std::make_unique<BytePlaneRoute>(plane, kernels, axes, component),
                             offset);
      } else {
        const float black_level = component > 0 ? 128 : format.full_range ? 0 : 16;
        auto route = std::make_unique<MixingRoute>(plane, format, kernels, mix,
                                                   black_level * mix.factors[0][0]);
        route->add_plane(component, make_filter(axes.down, spec.interpolation),
                         make_filter(axes.across, spec.interpolation));
        planes_.emplace_back(std::move(route), offset);
      }
      offset += plane.picture_bytes();
    }
  }

  void convert(const AVFrame& frame, uint8_t* picture) override {
    for (auto& [route, offset] : planes_) route->convert(frame, picture + offset);
  }

 private:
  static PictureSpec plane_of(PictureSpec spec, int reduction) {
    spec.output.color = Color::kGray;
    Bars& bars = spec.bars;
    for (int* length :
         {&spec.width, &spec.height, &bars.left, &bars.top, &bars.right, &bars.bottom})
      *length /= reduction;
    return spec;
  }

  std::vector<std::pair<std::unique_ptr<Route>, size_t>> planes_;
};

// Converts all of the crop to RGB of 16 bits, and then resizes that.
class PreciseRoute : public Route {
 public:
  PreciseRoute(PictureSpec spec, const FrameFormat& format, const Kernels& kernels) {
    PictureSpec crop = crop_alone(spec);
    const ptrdiff_t row_bytes = ptrdiff_t{2} * crop.width, plane_bytes = row_bytes * crop.height;
    crop.output = {.type = SampleType::kUint16, .plane_stride = plane_bytes};
    converter_ = color_route(crop, format, kernels);

    const FrameFormat rgb{crop.width, crop.height, AV_PIX_FMT_GBRP16, AVCOL_SPC_UNSPECIFIED, true};
    const PlanarLayout layout = sample_layout(rgb.pixel_format).value();
    samples_.resize(3 * plane_bytes);
    for (int c = 0; c < 3; ++c) {
      converted_->data[layout.planes[c]] = &samples_[c * plane_bytes];
      converted_->linesize[layout.planes[c]] = static_cast<int>(row_bytes);
    }
    spec.stored_width = crop.width;
    spec.stored_height = crop.height;
    spec.crop.x = spec.crop.y = 0;
    resizer_ = color_route(spec, rgb, kernels);
  }

  void convert(const AVFrame& frame, uint8_t* picture) override {
    converter_->convert(frame, samples_.data());
    resizer_->convert(*converted_, picture);
  }

 private:
  std::unique_ptr<Route> converter_;
  std::unique_ptr<Route> resizer_;
  Buffer<uint8_t> samples_;
  Owned<AVFrame> converted_ = make_frame();  // borrows them
};

// The planar format that is most like the frames' own, and YUV if the output is.
FrameFormat readable_format(const PictureSpec& spec, FrameFormat format) {
  const AVPixFmtDescriptor& source = descriptor_of(format);
  PlanarLayout wanted{std::clamp(source.comp[0].depth, 8, 16), source.log2_chroma_w,
                      source.log2_chroma_h};
  const bool has_rgb = is_rgb(format), has_gray = !has_rgb && source.nb_components < 3;
  if (spec.output.color != Color::kYuv420) {
    wanted.rgb = has_rgb;
    wanted.gray = has_gray;
  } else {
    const YuvCoding coding = spec.output.yuv_coding.value_or(yuv_coding_of(format));
    format.matrix = static_cast<AVColorSpace>(coding.matrix);
    format.full_range = coding.full_range;
  }
  format.width = spec.stored_width;
  format.height = spec.stored_height;
  format.pixel_format = pixel_format_like(wanted);
  return format;
}

void check_codes(const PictureSpec& spec, const FrameFormat& format) {
  if (is_rgb(format) || descriptor_of(format).comp[0].depth > 8 * bytes_of(spec.output.type)) {
    throw Error(ErrorKind::kInvalidMedia, "dtype=\"native\" needs gray or YUV frames of at most ",
                8 * bytes_of(spec.output.type), " bits, not ", descriptor_of(format).name);
  }
}

}  // namespace

YuvCoding yuv_coding_of(const FrameFormat& format) {
  if (is_rgb(format)) return {AVCOL_SPC_BT470BG, false};
  if (descriptor_of(format).nb_components < 3) return {AVCOL_SPC_BT470BG, true};
  return {format.matrix, format.full_range};
}

bool needs_floats(const PictureSpec& spec, const FrameFormat& format) {
  const OutputFormat& output = spec.output;
  return output.color == Color::kGray || output.color == Color::kYuv420 ||
         (output.type != SampleType::kUint8 && !output.has_byte_levels &&
          descriptor_of(format).comp[0].depth > 8);
}

std::unique_ptr<Route> choose_float_route(const PictureSpec& spec, const FrameFormat& format,
                                          const Kernels& kernels) {
  if (spec.output.keeps_codes) check_codes(spec, format);
  const bool is_yuv420 = spec.output.color == Color::kYuv420;
  const std::optional<PlanarLayout> layout = sample_layout(format.pixel_format);
  const bool is_recoded = spec.output.yuv_coding && spec.output.yuv_coding != yuv_coding_of(format);
  if (!layout || !has_stored_size(format, spec) || is_recoded ||
      (is_yuv420 && (layout->rgb || layout->gray))) {
    const FrameFormat planes = readable_format(spec, format);
    return std::make_unique<ReformatRoute>(format, planes,
                                           choose_float_route(spec, planes, kernels));
  }
  if (is_yuv420) return std::make_unique<Yuv420Route>(spec, format, kernels);
  // Luma is one plane, so there is nothing to convert first.
  const bool converts = maps_tones(spec, format) ||
                        (spec.output.color != Color::kGray && !layout->rgb && !layout->gray);
  if (spec.precise && spec.resizes() && converts) {
    return std::make_unique<PreciseRoute>(spec, format, kernels);
  }
  return color_route(spec, format, kernels);
}

}  // namespace avdec
