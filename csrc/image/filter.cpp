#include "image/filter.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "image/buffer.h"

namespace avdec {
namespace {

constexpr int kWeightBits = 14;
constexpr int kMostTorchBits = 22;

double weight_at(double distance, Interpolation interpolation) {
  const double x = std::abs(distance);
  if (interpolation == Interpolation::kBilinear) return std::max(1 - x, 0.0);
  // Keys' cubic with a = -0.5.
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

double sum_of(std::span<const double> weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

// Rounds the running sum, not each weight, so that the errors of many small weights cancel.
void quantize(std::span<const double> weights, int bits, std::vector<int16_t>& result) {
  const double scale = (1 << bits) / sum_of(weights);
  double sum = 0;
  long rounded_sum = 0;
  result.clear();
  for (const double weight : weights) {
    sum += weight * scale;
    const auto next = static_cast<long>(sum + (sum < 0 ? -0.5 : 0.5));
    result.push_back(static_cast<int16_t>(next - rounded_sum));
    rounded_sum = next;
  }
}

Filter blank_filter(int begin, int length, size_t outputs, int most_taps, int bits) {
  const int stride = round_up(most_taps, 2);
  return {begin,
          length,
          stride,
          bits,
          std::vector<int>(outputs),
          std::vector<int>(outputs),
          std::vector<int16_t>(outputs * stride)};
}

std::span<const int16_t> weights_of(const Filter& filter, size_t output) {
  return std::span(filter.weights).subspan(output * filter.stride, filter.taps[output]);
}

// Leaves out the taps at either end that have no weight.
void set_output(Filter& filter, size_t output, int first, std::span<const int16_t> weights) {
  for (; weights.front() == 0; ++first) weights = weights.subspan(1);
  while (weights.back() == 0) weights = weights.first(weights.size() - 1);
  filter.first[output] = first;
  filter.taps[output] = static_cast<int>(weights.size());
  std::ranges::copy(weights, &filter.weights[output * filter.stride]);
}

// The samples that the axis touches.
std::pair<int, int> begin_and_length(const Axis& axis) {
  const int begin = axis.begin >> axis.shift;
  return {begin, ((axis.begin + axis.length - 1) >> axis.shift) + 1 - begin};
}

Filter nearest_filter(const Axis& axis) {
  const auto [begin, length] = begin_and_length(axis);
  Filter filter = blank_filter(begin, length, axis.outputs, 1, kWeightBits);
  const int16_t weight[] = {1 << kWeightBits};
  for (int output = 0; output < axis.outputs; ++output) {
    // A centre on the edge between two pixels takes the later one of the upright picture.
    const int64_t twice = (int64_t{2} * output + 1) * axis.length - axis.is_upside_down;
    const int pixel = axis.begin + static_cast<int>(twice / (2 * axis.outputs));
    set_output(filter, axis.reversed ? axis.outputs - 1 - output : output,
               (pixel >> axis.shift) - begin, weight);
  }
  return filter;
}

// The weights of a resize before they are rounded, and before they are scaled to a sum of 1.
class ExactFilter {
 public:
  ExactFilter(const Axis& axis, Interpolation interpolation)
      : interpolation_(interpolation), outputs_(axis.outputs) {
    std::tie(begin_, length_) = begin_and_length(axis);
    origin_ = std::ldexp(axis.begin, -axis.shift) - begin_;
    scale_ = std::ldexp(axis.length, -axis.shift) / axis.outputs;
    const double stretch = std::max(scale_, 1.0);
    step_ = 1 / stretch;
    support_ = (interpolation == Interpolation::kBicubic ? 2 : 1) * stretch;
  }

  double scale() const { return scale_; }

  Filter blank(int bits) const {
    const int most_taps = static_cast<int>(std::min<double>(2 * support_ + 2, length_));
    return blank_filter(begin_, length_, outputs_, most_taps, bits);
  }

  // Calls visit(output, first sample, weights) for each output.
  template <typename Visit>
  void for_each_output(Visit visit) const {
    std::vector<double> weights;
    for (int output = 0; output < outputs_; ++output) {
      const double centre = origin_ + (output + 0.5) * scale_;
      const int first = static_cast<int>(std::max(centre - support_ + 0.5, 0.0));
      const int end = static_cast<int>(std::min<double>(centre + support_ + 0.5, length_));
      weights.resize(end - first);
      for (int i = first; i < end; ++i) {
        weights[i - first] = weight_at((i + 0.5 - centre) * step_, interpolation_);
      }
      visit(output, first, weights);
    }
  }

 private:
  Interpolation interpolation_;
  int outputs_, begin_, length_;
  double origin_, scale_, step_, support_;
};

}  // namespace

Filter make_filter(const Axis& axis, Interpolation interpolation) {
  if (interpolation == Interpolation::kNearest) return nearest_filter(axis);
  const ExactFilter exact(axis, interpolation);
  // Many small weights need more bits, and have room for them.
  Filter filter = exact.blank(exact.scale() < 32 ? kWeightBits : kWeightBits + 2);
  std::vector<int16_t> rounded;
  exact.for_each_output([&](int output, int first, std::span<const double> weights) {
    quantize(weights, filter.bits, rounded);
    set_output(filter, axis.reversed ? axis.outputs - 1 - output : output, first, rounded);
  });
  return filter;
}

Filter make_torch_filter(int length, int outputs, Interpolation interpolation) {
  const ExactFilter exact({.length = length, .outputs = outputs}, interpolation);
  double largest = 0;
  exact.for_each_output([&](int, int, std::span<const double> weights) {
    largest = std::max(largest, std::ranges::max(weights) / sum_of(weights));
  });
  int bits = kMostTorchBits;
  while (std::lround(std::ldexp(largest, bits)) > INT16_MAX) --bits;
  Filter filter = exact.blank(bits);
  std::vector<int16_t> rounded;
  exact.for_each_output([&](int output, int first, std::span<const double> weights) {
    const double sum = sum_of(weights);
    rounded.clear();
    for (const double weight : weights) {
      rounded.push_back(static_cast<int16_t>(std::lround(std::ldexp(weight / sum, bits))));
    }
    set_output(filter, output, first, rounded);
  });
  return filter;
}

Filter subsample(const Filter& pixels, const Subsampling& chroma) {
  const auto position_of = [&](int pixel) {
    return std::clamp(chroma.group_of(pixel) * chroma.step + chroma.offset, 0.0,
                      chroma.samples - 1.0);
  };
  // Fields alternate, so either of the first two pixels may have the lowest sample, and so on.
  const auto samples_of = [&](int first, int count) {
    const int last = first + count - 1, inward = count > 1;
    const double low = std::min(position_of(first), position_of(first + inward));
    const double high = std::max(position_of(last - inward), position_of(last));
    return std::pair(static_cast<int>(low), static_cast<int>(std::ceil(high)) + 1);
  };
  const auto [begin, end] = samples_of(pixels.begin, pixels.length);
  int most_taps = 0;
  for (size_t output = 0; output < pixels.first.size(); ++output) {
    const auto [low, high] = samples_of(pixels.begin + pixels.first[output], pixels.taps[output]);
    most_taps = std::max(most_taps, high - low);
  }
  Filter filter = blank_filter(begin, end - begin, pixels.first.size(), most_taps, pixels.bits);
  std::vector<double> exact;
  std::vector<int16_t> weights;
  for (size_t output = 0; output < pixels.first.size(); ++output) {
    int pixel = pixels.begin + pixels.first[output];
    const auto [low, high] = samples_of(pixel, pixels.taps[output]);
    exact.assign(high - low, 0);
    for (const int16_t weight : weights_of(pixels, output)) {
      const double position = position_of(pixel++);
      const int sample = static_cast<int>(position);
      const double fraction = position - sample;
      exact[sample - low] += weight * (1 - fraction);
      if (fraction > 0) exact[sample + 1 - low] += weight * fraction;
    }
    quantize(exact, filter.bits, weights);
    set_output(filter, output, low - begin, weights);
  }
  return filter;
}

Filter align_pairs(const Filter& filter, int output_multiple) {
  const int outputs = static_cast<int>(filter.first.size());
  int most_taps = 0;
  for (int output = 0; output < outputs; ++output) {
    most_taps = std::max(most_taps, filter.first[output] % 2 + filter.taps[output]);
  }
  Filter aligned = blank_filter(filter.begin, filter.length, round_up(outputs, output_multiple),
                                most_taps, filter.bits);
  for (int output = 0; output < outputs; ++output) {
    const int lead = filter.first[output] % 2;
    aligned.first[output] = filter.first[output] - lead;
    aligned.taps[output] = filter.taps[output] + lead;
    std::ranges::copy(weights_of(filter, output),
                      &aligned.weights[static_cast<size_t>(output) * aligned.stride + lead]);
  }
  return aligned;
}

}  // namespace avdec
