// The kernels that resize and mix floats. No include guard: simd_kernels.cpp reads it per target.
HWY_BEFORE_NAMESPACE();
namespace avdec::HWY_NAMESPACE {
namespace {

// Several sums at a time hide the adder's latency.
constexpr int kFloatSums = 4;

template <typename Sample>
HWY_INLINE void weigh_block(float* sum, const FloatWindow& window, ptrdiff_t x) {
  F32 sums[kFloatSums];
  for (F32& part : sums) part = hn::Zero(kF32);
  const uint8_t* row = window.first_row + x * sizeof(Sample);
  for (int tap = 0; tap < window.taps; ++tap, row += window.stride) {
    // A decoded frame is rarely in the cache. In integers, as the address may lie outside it.
    const uintptr_t later = reinterpret_cast<uintptr_t>(row) + window.taps * window.stride;
    __builtin_prefetch(reinterpret_cast<const void*>(later), 0, 2);
    const F32 weight = hn::Set(kF32, window.weights[tap]);
    for (int i = 0; i < kFloatSums; ++i) {
      const F32 samples = load_as_floats<Sample>(row + i * kVectorPixels * sizeof(Sample));
      sums[i] = hn::Add(sums[i], hn::Mul(samples, weight));
    }
  }
  for (int i = 0; i < kFloatSums; ++i) hn::StoreU(sums[i], kF32, sum + x + i * kVectorPixels);
}

void weigh_rows(float* sum, const FloatWindow& given, int samples) {
  const FloatWindow window = given;  // a copy, which the stores cannot alias
  constexpr int kStep = kFloatSums * kVectorPixels;
  if (samples < kStep) return kPortableKernels.weigh_rows(sum, given, samples);
  const int last = samples - kStep;
  if (window.two_byte_samples) {
    for (int x = 0; x < samples; x += kStep) weigh_block<uint16_t>(sum, window, std::min(x, last));
  } else {
    for (int x = 0; x < samples; x += kStep) weigh_block<uint8_t>(sum, window, std::min(x, last));
  }
}

void transpose_floats(float* target, const float* source, int width, int height) {
  for (ptrdiff_t y = 0; y < height; y += kVectorPixels) {
    for (ptrdiff_t x = 0; x < width; x += 4) {
      U32 columns[4];
      load_columns(source + y * width + x, width * sizeof(float), columns);
      for (int i = 0; i < 4; ++i) {
        hn::Store(hn::BitCast(kF32, columns[i]), kF32, target + (x + i) * height + y);
      }
    }
  }
}

void weigh_columns(float* plane, const float* columns, const Filter& filter, const float* weights) {
  constexpr int kVectors = kStripRows / kVectorPixels;
  const int* first = filter.first.data();
  const int* taps = filter.taps.data();
  const ptrdiff_t stride = filter.stride, outputs = std::ssize(filter.first);
  for (ptrdiff_t x = 0; x < outputs; ++x, weights += stride, plane += kStripRows) {
    F32 sums[kVectors];
    for (F32& sum : sums) sum = hn::Zero(kF32);
    const float* column = columns + ptrdiff_t{first[x]} * kStripRows;
    for (int tap = 0; tap < taps[x]; ++tap, column += kStripRows) {
      const F32 weight = hn::Set(kF32, weights[tap]);
      for (int i = 0; i < kVectors; ++i) {
        sums[i] = hn::Add(sums[i], hn::Mul(hn::Load(kF32, column + i * kVectorPixels), weight));
      }
    }
    for (int i = 0; i < kVectors; ++i) hn::Store(sums[i], kF32, plane + i * kVectorPixels);
  }
}

template <int kPlanes>
void mix_values(float* planes, size_t count, const ColorMix mix) {
  for (size_t i = 0; i < count; i += kVectorPixels) {
    F32 values[kPlanes];
    for (int c = 0; c < kPlanes; ++c) values[c] = hn::Load(kF32, planes + c * count + i);
    for (int channel = 0; channel < kPlanes; ++channel) {
      F32 sum = hn::Set(kF32, mix.factors[channel][3]);
      for (int c = 0; c < kPlanes; ++c) {
        sum = hn::Add(sum, hn::Mul(values[c], hn::Set(kF32, mix.factors[channel][c])));
      }
      hn::Store(hn::Min(hn::Max(sum, hn::Zero(kF32)), hn::Set(kF32, mix.highest)), kF32,
                planes + channel * count + i);
    }
  }
}

void mix_planes(float* planes, size_t count, const ColorMix& mix) {
  (mix.planes == 1 ? mix_values<1> : mix_values<3>)(planes, count, mix);
}

}  // namespace
}  // namespace avdec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
