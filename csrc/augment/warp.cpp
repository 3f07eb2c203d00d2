#include "augment/warp.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "image/buffer.h"

namespace avdec {
namespace {

constexpr uint8_t kOutsideLevel = 128;

// The pixels that taps can reach beyond each edge.
constexpr int kMargin = 2;

// Places between two pixels are rounded to one of these.
constexpr int kPhases = 4096;

using WeightTable = std::array<TapWeights, kPhases>;

// The cubic is Keys' with a = -1, as in Pillow's transforms. Resizing uses a softer one.
WeightTable make_weights(bool is_bicubic) {
  const auto fixed = [](double weight) {
    return static_cast<int16_t>(std::lround(weight * (1 << kTapBits)));
  };
  WeightTable table;
  for (int phase = 0; phase < kPhases; ++phase) {
    const double t = static_cast<double>(phase) / kPhases, u = 1 - t;
    TapWeights& taps = table[phase];
    taps = is_bicubic ? TapWeights{fixed(-t * u * u), 0, fixed(t + t * t * u), fixed(-t * t * u)}
                      : TapWeights{0, 0, fixed(t), 0};
    // The exact sum keeps a flat area at its level.
    taps[1] = static_cast<int16_t>((1 << kTapBits) - taps[0] - taps[2] - taps[3]);
  }
  return table;
}

const WeightTable& weight_table(bool is_bicubic) {
  static const WeightTable cubic = make_weights(true), linear = make_weights(false);
  return is_bicubic ? cubic : linear;
}

// Places are counted from the frame's edge, so the first pixel's centre is at 0.5.
bool is_inside(double place, int length) {
  return place >= 0 && place < length;
}

struct Taps {
  int first = 0;  // counted from the start of the margin
  TapWeights weights{};
};

Taps taps_at(double place, const WeightTable& table) {
  const auto phases = static_cast<uint64_t>(static_cast<int64_t>((place + 0.5) * kPhases + 0.5));
  return {static_cast<int>(phases / kPhases), table[phases % kPhases]};
}

// The pixels of an output row that come from inside the frame.
struct Span {
  int begin = 0;
  int end = 0;

  int count() const { return end - begin; }

  void fill_around(uint8_t* row, int width) const {
    std::fill(row, row + begin, kOutsideLevel);
    std::fill(row + end, row + width, kOutsideLevel);
  }
};

template <typename IsInside>
Span span_where(int width, IsInside is_inside) {
  Span span{0, width};
  while (span.begin < span.end && !is_inside(span.begin)) ++span.begin;
  while (span.begin < span.end && !is_inside(span.end - 1)) --span.end;
  return span;
}

// A copy of a picture, with its edges repeated in a margin.
template <typename Pixel>
class Padded {
 public:
  Padded(int width, int height)
      : width_(width), height_(height), pixels_(stride() * (height + 2 * kMargin)) {}

  ptrdiff_t stride() const { return width_ + 2 * kMargin; }
  const Pixel* corner() const { return pixels_.data(); }
  Pixel* row(int y) { return pixels_.data() + (y + kMargin) * stride() + kMargin; }

  void fill_margin() {
    for (int y = 0; y < height_; ++y) {
      std::fill_n(row(y) - kMargin, kMargin, row(y)[0]);
      std::fill_n(row(y) + width_, kMargin, row(y)[width_ - 1]);
    }
    for (int y = 1; y <= kMargin; ++y) {
      std::copy_n(row(0) - kMargin, stride(), row(-y) - kMargin);
      std::copy_n(row(height_ - 1) - kMargin, stride(), row(height_ - 1 + y) - kMargin);
    }
  }

 private:
  int width_;
  int height_;
  Buffer<Pixel> pixels_;
};

// Moves each row as a whole, so that one set of four weights serves it. Columns that move unlike
// each other are made rows first.
class Slide final : public Warp {
 public:
  Slide(const Operation& operation, FrameShape shape, const Kernels& kernels)
      : kernels_(kernels),
        augment_kernels_(augment_kernels_for(kernels)),
        shape_(shape),
        is_transposed_(operation.kind == OperationKind::kShearY),
        width_(is_transposed_ ? shape.height : shape.width),
        height_(is_transposed_ ? shape.width : shape.height),
        source_(width_, height_),
        tap_stride_(operation.kind == OperationKind::kTranslateY ? source_.stride() : 1),
        transposed_(is_transposed_ ? shape.plane_bytes() : 0) {
    const WeightTable& table = weight_table(operation.is_bicubic);
    const double amount = operation.amount;
    for (int y = 0; y < height_; ++y) {
      rows_.push_back(operation.kind == OperationKind::kTranslateY
                          ? row_from_below(y, amount * height_, table)
                      : operation.kind == OperationKind::kTranslateX
                          ? row_from_right(y, amount * width_, table)
                          : row_from_right(y, amount * (y + 0.5), table));
    }
  }

  void apply(uint8_t* frame) override {
    for (int c = 0; c < shape_.channels; ++c) {
      uint8_t* plane = shape_.planes(frame)[c];
      if (is_transposed_) {
        kernels_.transpose_bytes(source_.row(0), source_.stride(), plane, height_, height_, width_);
        slide_into(transposed_.data());
        kernels_.transpose_bytes(plane, height_, transposed_.data(), width_, width_, height_);
      } else {
        for (int y = 0; y < height_; ++y) std::copy_n(plane + y * width_, width_, source_.row(y));
        slide_into(plane);
      }
    }
  }

 private:
  struct Row {
    Span span;
    ptrdiff_t first_tap = 0;  // of the span's first pixel, in source_
    TapWeights weights{};
  };

  Row row_from_right(int y, double pixels, const WeightTable& table) const {
    const Span span =
        span_where(width_, [&](int x) { return is_inside(x + 0.5 + pixels, width_); });
    if (span.count() == 0) return {};
    const Taps taps = taps_at(span.begin + 0.5 + pixels, table);
    return {span, (y + kMargin) * source_.stride() + taps.first, taps.weights};
  }

  Row row_from_below(int y, double pixels, const WeightTable& table) const {
    if (!is_inside(y + 0.5 + pixels, height_)) return {};
    const Taps taps = taps_at(y + 0.5 + pixels, table);
    return {{0, width_}, taps.first * source_.stride() + kMargin, taps.weights};
  }

  void slide_into(uint8_t* target) {
    source_.fill_margin();
    for (const auto& [span, first_tap, weights] : rows_) {
      span.fill_around(target, width_);
      augment_kernels_.weigh_taps(target + span.begin, source_.corner() + first_tap, tap_stride_,
                                  span.count(), weights);
      target += width_;
    }
  }

  const Kernels& kernels_;
  const AugmentKernels& augment_kernels_;
  FrameShape shape_;
  bool is_transposed_;
  int width_;  // after transposing
  int height_;
  Padded<uint8_t> source_;
  ptrdiff_t tap_stride_;
  Buffer<uint8_t> transposed_;
  std::vector<Row> rows_;
};

// Each pixel has weights of its own. Its channels are put side by side, so that they share them.
class Rotation final : public Warp {
 public:
  Rotation(const Operation& operation, FrameShape shape, const Kernels& kernels)
      : kernels_(augment_kernels_for(kernels)),
        shape_(shape),
        source_(shape.width, shape.height),
        row_(shape.width) {
    const WeightTable& table = weight_table(operation.is_bicubic);
    const double radians = operation.amount * std::numbers::pi / 180;
    const double cosine = std::cos(radians), sine = std::sin(radians);
    const double middle_x = shape.width / 2.0, middle_y = shape.height / 2.0;
    corners_.reserve(shape.plane_bytes());
    weights_.reserve(shape.plane_bytes());
    for (int y = 0; y < shape.height; ++y) {
      const double down = y + 0.5 - middle_y, right = 0.5 - middle_x;
      const auto source_x = [=](int x) { return cosine * (x + right) + (middle_x - sine * down); };
      const auto source_y = [=](int x) { return sine * (x + right) + (middle_y + cosine * down); };
      const Span span = spans_.emplace_back(span_where(shape.width, [&](int x) {
        return is_inside(source_x(x), shape.width) && is_inside(source_y(x), shape.height);
      }));
      for (int x = span.begin; x < span.end; ++x) {
        const Taps columns = taps_at(source_x(x), table), rows = taps_at(source_y(x), table);
        corners_.push_back(static_cast<int32_t>(rows.first * source_.stride() + columns.first));
        weights_.push_back({columns.weights, rows.weights});
      }
    }
  }

  void apply(uint8_t* frame) override {
    const int width = shape_.width;
    for (int y = 0; y < shape_.height; ++y) {
      kernels_.join_pixels(source_.row(y), shape_.planes(frame + y * width).data(), width);
    }
    source_.fill_margin();
    Squares squares{source_.corner(), source_.stride(), corners_.data(), weights_.data()};
    for (const Span& span : spans_) {
      kernels_.weigh_squares(row_.data(), squares, span.count());
      kernels_.split_pixels(shape_.planes(frame + span.begin).data(), row_.data(), span.count());
      for (uint8_t* row : shape_.planes(frame)) span.fill_around(row, width);
      squares.corners += span.count();
      squares.weights += span.count();
      frame += width;
    }
  }

 private:
  const AugmentKernels& kernels_;
  FrameShape shape_;
  Padded<uint32_t> source_;
  Buffer<uint32_t> row_;
  std::vector<Span> spans_;
  // For each pixel of the spans.
  Buffer<int32_t> corners_;
  Buffer<SquareWeights> weights_;
};

}  // namespace

std::unique_ptr<Warp> make_warp(const Operation& operation, FrameShape shape,
                                const Kernels& kernels) {
  if (operation.kind == OperationKind::kRotate) {
    return std::make_unique<Rotation>(operation, shape, kernels);
  }
  return std::make_unique<Slide>(operation, shape, kernels);
}

}  // namespace avdec
