// The filter of resampler="high", for one pair of rates.
#pragma once

#include "audio/sample_kernels.h"
#include "audio/spare_filters.h"
#include "image/buffer.h"

namespace avdec {

// Output n lies at input n * from_rate / to_rate. Its value is the same, bit for bit, whichever
// call makes it.
//
// The weights repeat with a period. If that is short, as between all the usual rates, they are
// stored for each output of it, in bands. Otherwise they are interpolated between stored phases.
class SincFilter {
 public:
  explicit SincFilter(const FilterKey& key);

  const FilterKey& key() const { return key_; }
  size_t size_bytes() const { return weights_.size() * sizeof(float); }

  // A call of `apply` begins at a multiple of the first, and makes a multiple of the second.
  int start_multiple() const { return is_banded() ? period_outputs_ : 1; }
  int count_multiple() const { return is_banded() ? period_outputs_ * kBandRepeats : 1; }

  // The input at or before an output.
  int64_t input_at(int64_t output) const;

  // No input further than this from input_at(n) is read for output n.
  int reach() const { return reach_; }

  // `source` points at input_at(first). `target` has room for kBandOutputs more than `count`.
  void apply(float* target, const float* source, int64_t first, int count,
             const SampleKernels& kernels) const;

 private:
  bool is_banded() const { return phase_count_ == 0; }
  int band_count() const { return (period_outputs_ + kBandOutputs - 1) / kBandOutputs; }
  float weight_at(double inputs_away) const;
  void make_bands();
  void make_phases();
  void apply_bands(float* target, const float* source, int count,
                   const SampleKernels& kernels) const;
  void apply_phases(float* target, const float* source, int64_t first, int count,
                    const SampleKernels& kernels) const;

  FilterKey key_;
  double scale_;  // the lower rate over the source's
  int radius_;    // in inputs
  int period_outputs_;
  int period_inputs_;
  int taps_ = 0;
  int reach_ = 0;
  int phase_count_ = 0;
  Buffer<float> weights_;
};

}  // namespace avdec
