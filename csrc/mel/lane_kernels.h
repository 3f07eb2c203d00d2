// The kernels, written for any number of frames side by side. No include guard: it is read once for
// each target, inside a namespace that has `Lanes`, `kLaneCount`, `splat`, `load` and `store`.

struct Complex {
  Lanes real;
  Lanes imag;
};

[[gnu::always_inline]] inline Complex sum(Complex a, Complex b) {
  return {a.real + b.real, a.imag + b.imag};
}

[[gnu::always_inline]] inline Complex difference(Complex a, Complex b) {
  return {a.real - b.real, a.imag - b.imag};
}

[[gnu::always_inline]] inline Complex scaled(Complex a, float factor) {
  return {a.real * splat(factor), a.imag * splat(factor)};
}

// Times exp(-2 pi i step / kLength).
template <int kLength>
[[gnu::always_inline]] inline Complex turned(Complex a, int step) {
  const Lanes real = splat(kFourier.root_real[kWindowSamples / kLength * step]);
  const Lanes imag = splat(kFourier.root_imag[kWindowSamples / kLength * step]);
  return {a.real * real - a.imag * imag, a.real * imag + a.imag * real};
}

// Bins 0 to kLength / 2 of the transform of real values, from those of the even and the odd ones.
template <int kLength, int kStride = 1>
[[gnu::always_inline]] inline void transform_real(Complex* bins, const Lanes* values) {
  const Lanes zero = splat(0);
  if constexpr (kLength == 2) {
    bins[0] = {values[0] + values[kStride], zero};
    bins[1] = {values[0] - values[kStride], zero};
  } else {
    constexpr int kHalf = kLength / 2, kQuarter = kLength / 4;
    Complex even[kQuarter + 1], odd[kQuarter + 1];
    transform_real<kHalf, 2 * kStride>(even, values);
    transform_real<kHalf, 2 * kStride>(odd, values + kStride);
    bins[0] = {even[0].real + odd[0].real, zero};
    bins[kQuarter] = {even[kQuarter].real, zero - odd[kQuarter].real};
    bins[kHalf] = {even[0].real - odd[0].real, zero};
    for (int k = 1; k < kQuarter; ++k) {
      const Complex late = turned<kLength>(odd[k], k);
      bins[k] = sum(even[k], late);
      bins[kHalf - k] = {even[k].real - late.real, late.imag - even[k].imag};
    }
  }
}

[[gnu::always_inline]] inline void transform_5(Complex* bins, const Complex* values, int stride) {
  constexpr float kCos1 = 0.309016994f, kCos2 = -0.809016994f;  // of one and two fifths of a turn
  constexpr float kSin1 = 0.951056516f, kSin2 = 0.587785252f;
  const Complex first = values[0];
  const Complex sum1 = sum(values[stride], values[4 * stride]);
  const Complex sum2 = sum(values[2 * stride], values[3 * stride]);
  const Complex gap1 = difference(values[stride], values[4 * stride]);
  const Complex gap2 = difference(values[2 * stride], values[3 * stride]);
  const Complex even1 = sum(first, sum(scaled(sum1, kCos1), scaled(sum2, kCos2)));
  const Complex even2 = sum(first, sum(scaled(sum1, kCos2), scaled(sum2, kCos1)));
  const Complex odd1 = sum(scaled(gap1, kSin1), scaled(gap2, kSin2));
  const Complex odd2 = difference(scaled(gap1, kSin2), scaled(gap2, kSin1));
  bins[0] = sum(first, sum(sum1, sum2));
  bins[1] = {even1.real + odd1.imag, even1.imag - odd1.real};
  bins[2] = {even2.real + odd2.imag, even2.imag - odd2.real};
  bins[3] = {even2.real - odd2.imag, even2.imag + odd2.real};
  bins[4] = {even1.real - odd1.imag, even1.imag + odd1.real};
}

// The power in each of kBinCount bins, for the frames from `first_frame`.
//
// This is Good's prime-factor transform. 400 is 25 times 16, which share no factor. So if sample
// (16 r + 25 c) mod 400 is put in row r and column c, and the rows and then the columns are
// transformed, bin k is in row k mod 25 and column k mod 16. Real sound has the same power in bins
// k and 400 - k, so 9 of the 16 columns are enough.
void find_powers(Lanes* powers, const HopColumns& sound, int first_frame) {
  constexpr int kRows = 25, kColumns = 16, kKeptColumns = kColumns / 2 + 1;
  static_assert(kRows * kColumns == kWindowSamples);

  Lanes windowed[kWindowSamples];
  for (int start = 0, hop = first_frame; start < kWindowSamples; start += kHopSamples, ++hop) {
    for (int n = start; n < std::min(start + kHopSamples, kWindowSamples); ++n) {
      windowed[n] = load(&sound[n - start][hop]) * splat(kFourier.hann_window[n]);
    }
  }

  Complex grid[kRows * kKeptColumns];
  for (int row = 0; row < kRows; ++row) {
    Lanes values[kColumns];
#pragma GCC unroll 16
    for (int column = 0; column < kColumns; ++column) {
      const int n = kColumns * row + kRows * column;
      values[column] = windowed[n < kWindowSamples ? n : n - kWindowSamples];
    }
    transform_real<kColumns>(&grid[row * kKeptColumns], values);
  }

  // A column is transformed as five times five.
  for (int column = 0; column < kKeptColumns; ++column) {
    Complex parts[kRows];
#pragma GCC unroll 5
    for (int i = 0; i < 5; ++i) {
      transform_5(&parts[5 * i], &grid[i * kKeptColumns + column], 5 * kKeptColumns);
      for (int j = 1; j < 5 && i > 0; ++j) {
        parts[5 * i + j] = turned<kRows>(parts[5 * i + j], i * j);
      }
    }
    for (int j = 0; j < 5; ++j) {
      Complex bins[5];
      transform_5(bins, &parts[j], 5);
#pragma GCC unroll 5
      for (int i = 0; i < 5; ++i) {
        // 176 is 1 mod 25 and 0 mod 16, and 225 is the reverse.
        const unsigned k = (176u * (5 * i + j) + 225u * column) % kWindowSamples;
        powers[std::min(k, kWindowSamples - k)] =
            bins[i].real * bins[i].real + bins[i].imag * bins[i].imag;
      }
    }
  }
}

void filter_frames(float* powers, const HopColumns& sound, const MelFilters& filters) {
  static_assert(kBlockFrames % kLaneCount == 0);
  for (int frame = 0; frame < kBlockFrames; frame += kLaneCount) {
    Lanes bins[kBinCount];
    find_powers(bins, sound, frame);
    const float* weight = filters.weights.data();
    float* target = powers;
    for (const auto [first_bin, end_bin] : filters.bands) {
      Lanes power = splat(0);
      for (int bin = first_bin; bin < end_bin; ++bin) power = power + bins[bin] * splat(*weight++);
      store(target + frame, power);
      target += kBlockFrames;
    }
  }
}

// The compiler vectorises the two loops below, because they compare powers by their bits.

float highest_power(const float* powers, size_t count) {
  uint32_t highest = 0;
  for (size_t i = 0; i < count; ++i) {
    highest = std::max(highest, std::bit_cast<uint32_t>(powers[i]));
  }
  return std::bit_cast<float>(highest);
}

void take_logs(float* powers, size_t count, float lowest) {
  constexpr int kFractionBits = 23;
  constexpr int32_t kRootOfHalf = std::bit_cast<int32_t>(0.707106781f);
  constexpr float kLog10Of2 = 0.301029996f, kLog10OfE = 0.434294482f;
  const int32_t lowest_bits = std::bit_cast<int32_t>(lowest);
  for (size_t i = 0; i < count; ++i) {
    const int32_t bits = std::max(std::bit_cast<int32_t>(powers[i]), lowest_bits);
    const int32_t exponent = (bits - kRootOfHalf) >> kFractionBits;
    const float near_one = std::bit_cast<float>(bits - (exponent << kFractionBits));
    // The series of 2 artanh(s) is within 3e-8 of ln(near_one) after four terms.
    const float s = (near_one - 1) / (near_one + 1), square = s * s;
    const float ln = s * (2 + square * (2.f / 3 + square * (2.f / 5 + square * (2.f / 7))));
    powers[i] = (exponent * kLog10Of2 + ln * kLog10OfE + 4) / 4;
  }
}
