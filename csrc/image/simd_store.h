// The kernels that write the output. No include guard: simd_kernels.cpp reads it per target.
HWY_BEFORE_NAMESPACE();
namespace avdec::HWY_NAMESPACE {
namespace {

static_assert(Scaling::kLength >= kVectorPixels + 2);

void split_rgb(uint8_t* const planes[3], const uint8_t* rgb, int width) {
  if (width < kVectorBytes) return kPortableKernels.split_rgb(planes, rgb, width);
  uint8_t *const reds = planes[0], *const greens = planes[1], *const blues = planes[2];
  for (int next = 0; next < width; next += kVectorBytes) {
    const ptrdiff_t x = std::min(next, width - kVectorBytes);
    U8 red, green, blue;
    hn::LoadInterleaved3(kU8, rgb + 3 * x, red, green, blue);
    hn::StoreU(red, kU8, reds + x);
    hn::StoreU(green, kU8, greens + x);
    hn::StoreU(blue, kU8, blues + x);
  }
}

void swap_red_blue(uint8_t* rgb, int width) {
  for (; width >= kVectorBytes; width -= kVectorBytes, rgb += 3 * kVectorBytes) {
    U8 red, green, blue;
    hn::LoadInterleaved3(kU8, rgb, red, green, blue);
    hn::StoreInterleaved3(blue, green, red, kU8, rgb);
  }
  kPortableKernels.swap_red_blue(rgb, width);
}

void interleave_floats(float* pixels, const float* const planes[3], int width) {
  if (width < kVectorPixels) return kPortableKernels.interleave_floats(pixels, planes, width);
  for (int next = 0; next < width; next += kVectorPixels) {
    const ptrdiff_t x = std::min(next, width - kVectorPixels);
    hn::StoreInterleaved3(hn::LoadU(kF32, planes[0] + x), hn::LoadU(kF32, planes[1] + x),
                          hn::LoadU(kF32, planes[2] + x), kF32, pixels + 3 * x);
  }
}

void split_floats(float* const planes[3], const float* pixels, int width) {
  if (width < kVectorPixels) return kPortableKernels.split_floats(planes, pixels, width);
  for (int next = 0; next < width; next += kVectorPixels) {
    const ptrdiff_t x = std::min(next, width - kVectorPixels);
    F32 red, green, blue;
    hn::LoadInterleaved3(kF32, pixels + 3 * x, red, green, blue);
    hn::StoreU(red, kF32, planes[0] + x);
    hn::StoreU(green, kF32, planes[1] + x);
    hn::StoreU(blue, kF32, planes[2] + x);
  }
}

template <typename Sample>
HWY_INLINE auto narrowed(F32 values) {
  const hn::Rebind<Sample, decltype(kF32)> samples;
  if constexpr (std::is_same_v<Sample, float>) {
    return values;
  } else if constexpr (std::is_integral_v<Sample>) {
    return hn::DemoteTo(samples, hn::NearestInt(values));
  } else {
    return hn::DemoteTo(samples, values);
  }
}

// `phase` is x % 3.
template <typename Sample, typename Value>
HWY_INLINE void store_vector(uint8_t* target, const Value* values, ptrdiff_t x, int phase,
                             const Scaling& scaling) {
  const F32 scaled =
      hn::Add(hn::Mul(load_as_floats<Value>(values + x), hn::LoadU(kF32, scaling.factors + phase)),
              hn::LoadU(kF32, scaling.offsets + phase));
  const hn::CappedTag<uint8_t, kVectorPixels * sizeof(Sample)> bytes;
  hn::StoreU(hn::BitCast(bytes, narrowed<Sample>(scaled)), bytes, target + x * sizeof(Sample));
}

template <typename Sample, typename Value>
void store_as(uint8_t* target, const Value* values, int count, const Scaling& given) {
  const Scaling scaling = given;  // a copy, which the stores cannot alias
  int x = 0;
  for (; x + 3 * kVectorPixels <= count; x += 3 * kVectorPixels) {
    for (int i = 0; i < 3 * kVectorPixels; i += kVectorPixels) {
      // The output is not in the cache, and the processor's own prefetch stops at each page.
      __builtin_prefetch(target + (x + i) * sizeof(Sample) + kPrefetchBytes, /*for writing*/ 1);
      store_vector<Sample>(target, values, x + i, i % 3, scaling);
    }
  }
  for (; x < count; x += kVectorPixels) {
    const int at = std::min(x, count - kVectorPixels);
    store_vector<Sample>(target, values, at, at % 3, scaling);
  }
}

template <typename Value>
void store(uint8_t* target, const Value* values, int count, const Scaling& scaling) {
  switch (scaling.type) {
    case SampleType::kUint8:
      return store_as<uint8_t>(target, values, count, scaling);
    case SampleType::kUint16:
      return store_as<uint16_t>(target, values, count, scaling);
    case SampleType::kFloat32:
      return store_as<float>(target, values, count, scaling);
    case SampleType::kFloat16:
      return store_as<hwy::float16_t>(target, values, count, scaling);
    case SampleType::kBfloat16:
      return store_as<hwy::bfloat16_t>(target, values, count, scaling);
  }
}

void store_bytes(uint8_t* target, const uint8_t* values, int count, const Scaling& scaling) {
  if (count < kVectorPixels) return kPortableKernels.store_bytes(target, values, count, scaling);
  store(target, values, count, scaling);
}

void store_floats(uint8_t* target, const float* values, int count, const Scaling& scaling) {
  if (count < kVectorPixels) return kPortableKernels.store_floats(target, values, count, scaling);
  store(target, values, count, scaling);
}

// With the widest vectors that fit in a row. The last one overlaps the one before it.
template <int kBytes>
HWY_INLINE void copy_rows(uint8_t* target, ptrdiff_t target_stride, const Tile tile) {
  if constexpr (kBytes > 1) {
    if (tile.row_bytes < kBytes) return copy_rows<kBytes / 2>(target, target_stride, tile);
  }
  const hn::CappedTag<uint8_t, kBytes> bytes;
  const int last = tile.row_bytes - kBytes;
  const uint8_t* source = tile.source;
  for (int y = 0; y < tile.rows; ++y, source += tile.source_stride, target += target_stride) {
    const uintptr_t later = reinterpret_cast<uintptr_t>(target) + tile.prefetch_bytes;
    __builtin_prefetch(reinterpret_cast<const void*>(later), /*for writing*/ 1);
    for (int x = 0; x < last; x += kBytes)
      hn::StoreU(hn::LoadU(bytes, source + x), bytes, target + x);
    hn::StoreU(hn::LoadU(bytes, source + last), bytes, target + last);
  }
}

HWY_INLINE void stream_rows(uint8_t* target, ptrdiff_t target_stride, const Tile tile) {
  const uint8_t* source = tile.source;
  for (int y = 0; y < tile.rows; ++y, source += tile.source_stride, target += target_stride) {
    for (int x = 0; x < tile.row_bytes; x += kVectorBytes)
      hn::Stream(hn::LoadU(kU8, source + x), kU8, target + x);
  }
}

// Whole cache lines go past the cache, and so are not read from memory first. Doing that for only
// the inner lines of a tile is slower than not at all.
void copy_tile(uint8_t* target, ptrdiff_t target_stride, const Tile& tile) {
  if ((reinterpret_cast<uintptr_t>(target) | target_stride | tile.row_bytes) % kCacheLineBytes) {
    if (tile.row_bytes > 0) copy_rows<kVectorBytes>(target, target_stride, tile);
  } else {
    stream_rows(target, target_stride, tile);
  }
}

}  // namespace
}  // namespace avdec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
