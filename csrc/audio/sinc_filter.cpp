#include "audio/sinc_filter.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace avdec {
namespace {

// A sinc under a Kaiser window. It loses 0.08 dB at 90% of the lower Nyquist rate, and 106 dB or
// more from 100% on.
constexpr double kRadiusSamples = 60;  // at the lower rate
constexpr double kCutoff = 0.94;
constexpr double kKaiserBeta = 11.2;

// A straight line between phases this close leaves errors under -116 dB.
constexpr int kPhasesPerSample = 384;  // at the lower rate
constexpr int64_t kMostBandedWeights = 1 << 18;
// A period that is no multiple of a band wastes part of its last one, and so is made this long.
constexpr int kShortestRaggedPeriod = 16 * kBandOutputs;

// I0(beta * sqrt(share)) - 1, so that the window ends at 0 without a step.
constexpr double kaiser_height(double share) {
  const double base = kKaiserBeta * kKaiserBeta / 4 * share;
  double sum = 0;
  for (int k = 22; k > 0; --k) sum = (1 + sum) * (base * (1.0 / (k * k)));
  return sum;
}

}  // namespace

SincFilter::SincFilter(const FilterKey& key)
    : key_(key),
      scale_(std::min(1.0, static_cast<double>(key.to_rate) / key.from_rate)),
      radius_(static_cast<int>(std::ceil(kRadiusSamples / scale_))),
      period_outputs_(key.to_rate / std::gcd(key.from_rate, key.to_rate)),
      period_inputs_(key.from_rate / std::gcd(key.from_rate, key.to_rate)) {
  const int periods = std::min(kBandOutputs / std::gcd(period_outputs_, kBandOutputs),
                               (kShortestRaggedPeriod + period_outputs_ - 1) / period_outputs_);
  period_outputs_ *= periods;
  period_inputs_ *= periods;
  const int band_inputs = static_cast<int>(input_at(kBandOutputs - 1)) + 1;
  taps_ = 2 * radius_ + band_inputs;
  if (int64_t{band_count()} * kBandOutputs * taps_ <= kMostBandedWeights) {
    reach_ = radius_ + band_inputs;
    make_bands();
  } else {
    taps_ = round_up(2 * radius_, kPartialSums);
    reach_ = taps_ - radius_;
    make_phases();
  }
}

int64_t SincFilter::input_at(int64_t output) const {
  return output / period_outputs_ * period_inputs_ +
         output % period_outputs_ * period_inputs_ / period_outputs_;
}

float SincFilter::weight_at(double inputs_away) const {
  const double samples = inputs_away * scale_;
  const double share = 1 - samples * samples / (kRadiusSamples * kRadiusSamples);
  if (share <= 0) return 0;
  const double angle = std::numbers::pi * kCutoff * samples;
  const double sinc = angle == 0 ? 1 : std::sin(angle) / angle;
  constexpr double kGain = kCutoff / kaiser_height(1);
  return static_cast<float>(kGain * scale_ * sinc * kaiser_height(share));
}

void SincFilter::make_bands() {
  weights_.reserve(static_cast<size_t>(band_count()) * taps_ * kBandOutputs);
  for (int64_t first = 0; first < period_outputs_; first += kBandOutputs) {
    const int64_t first_input = input_at(first) + 1 - radius_;
    for (int64_t input = first_input; input < first_input + taps_; ++input) {
      for (int64_t output = first; output < first + kBandOutputs; ++output) {
        const int64_t distance = input * period_outputs_ - output * period_inputs_;
        weights_.push_back(weight_at(static_cast<double>(distance) / period_outputs_));
      }
    }
  }
}

void SincFilter::make_phases() {
  phase_count_ = static_cast<int>(std::ceil(kPhasesPerSample * scale_));
  weights_.reserve(static_cast<size_t>(phase_count_ + 1) * taps_);
  for (int phase = 0; phase <= phase_count_; ++phase) {
    for (int tap = 0; tap < taps_; ++tap) {
      weights_.push_back(weight_at(tap + 1 - radius_ - static_cast<double>(phase) / phase_count_));
    }
  }
}

void SincFilter::apply(float* target, const float* source, int64_t first, int count,
                       const SampleKernels& kernels) const {
  if (is_banded()) return apply_bands(target, source + 1 - radius_, count, kernels);
  apply_phases(target, source + 1 - radius_, first, count, kernels);
}

// One band at a time, so that its weights stay in the cache. The last comes first, because it may
// reach into the next period.
void SincFilter::apply_bands(float* target, const float* source, int count,
                             const SampleKernels& kernels) const {
  for (int band = band_count() - 1; band >= 0; --band) {
    const float* weights = &weights_[static_cast<size_t>(band) * taps_ * kBandOutputs];
    const float* inputs = source + input_at(band * kBandOutputs);
    for (int done = 0; done < count; done += count_multiple()) {
      kernels.weigh_band(target + done + band * kBandOutputs, period_outputs_,
                         inputs + ptrdiff_t{done / period_outputs_} * period_inputs_,
                         period_inputs_, weights, taps_);
    }
  }
}

void SincFilter::apply_phases(float* target, const float* source, int64_t first, int count,
                              const SampleKernels& kernels) const {
  // Positions between two inputs are counted in parts of period_outputs_, so they never drift.
  int64_t parts = first % period_outputs_ * period_inputs_ % period_outputs_;
  const int step_inputs = period_inputs_ / period_outputs_;
  const int step_parts = period_inputs_ % period_outputs_;
  const double phases_per_part = static_cast<double>(phase_count_) / period_outputs_;
  for (int i = 0; i < count; ++i) {
    const double phase = static_cast<double>(parts) * phases_per_part;
    const auto row = static_cast<ptrdiff_t>(phase);
    target[i] = kernels.weigh_between(source, &weights_[row * taps_], taps_,
                                      static_cast<float>(phase - static_cast<double>(row)));
    parts += step_parts;
    const bool carries = parts >= period_outputs_;
    source += step_inputs + carries;
    parts -= carries ? period_outputs_ : 0;
  }
}

}  // namespace avdec
