#include "image/float_resizer.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace avdec {
namespace {

// Powers of two scale without error, so a sample that is only copied stays exact.
std::vector<float> float_weights(const Filter& filter, int extra_bits) {
  const float unit = std::ldexp(1.0f, -filter.bits - extra_bits);
  std::vector<float> weights;
  for (const int16_t weight : filter.weights) weights.push_back(weight * unit);
  return weights;
}

bool is_identity(const Filter& filter) {
  for (int output = 0; output < std::ssize(filter.first); ++output) {
    if (filter.first[output] != output || filter.taps[output] != 1) return false;
  }
  return filter.length == std::ssize(filter.first);
}

}  // namespace

FloatResizer::FloatResizer(Filter down, Filter across, bool transposes, int depth,
                           const Kernels& kernels)
    : kernels_(kernels),
      down_(std::move(down)),
      across_(std::move(across)),
      row_weights_(float_weights(down_, depth - 8)),
      column_weights_(float_weights(across_, 0)),
      transposes_(transposes),
      keeps_columns_(!transposes && is_identity(across_)),
      sample_bytes_(depth > 8 ? 2 : 1),
      strip_width_(round_up(across_.length, kColumnMultiple)),
      padded_width_(round_up(static_cast<int>(across_.first.size()), kColumnMultiple)) {
  if (keeps_columns_) return;
  strip_.resize(size_t{kStripRows} * strip_width_);
  columns_.resize(strip_.size());
  if (!transposes) resized_.resize(size_t{kStripRows} * padded_width_);
}

void FloatResizer::resize_strip(float* target, const uint8_t* plane, ptrdiff_t stride, int top) {
  if (keeps_columns_) return weigh_rows(target, plane, stride, top);
  weigh_rows(strip_.data(), plane, stride, top);
  kernels_.transpose_floats(columns_.data(), strip_.data(), strip_width_, kStripRows);
  float* resized = transposes_ ? target : resized_.data();
  kernels_.weigh_columns(resized, columns_.data(), across_, column_weights_.data());
  if (!transposes_) kernels_.transpose_floats(target, resized, kStripRows, padded_width_);
}

// In the last strip the rows past the end keep stale values, which never reach the output.
void FloatResizer::weigh_rows(float* strip, const uint8_t* plane, ptrdiff_t stride, int top) {
  const ptrdiff_t end = std::min<ptrdiff_t>(top + kStripRows, std::ssize(down_.first));
  for (ptrdiff_t y = top; y < end; ++y) {
    const FloatWindow window{
        .first_row =
            plane + (down_.begin + down_.first[y]) * stride + across_.begin * sample_bytes_,
        .stride = stride,
        .weights = &row_weights_[y * down_.stride],
        .taps = down_.taps[y],
        .two_byte_samples = sample_bytes_ == 2,
    };
    kernels_.weigh_rows(strip + (y - top) * strip_width_, window, across_.length);
  }
}

}  // namespace avdec
