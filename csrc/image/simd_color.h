// The kernels that convert colour. No include guard: simd_kernels.cpp reads it per target.
HWY_BEFORE_NAMESPACE();
namespace avdec::HWY_NAMESPACE {
namespace {

struct MatrixVectors {
  HWY_INLINE explicit MatrixVectors(const YuvMatrix& matrix)
      : black(hn::Set(kI16, matrix.black)),
        y(hn::Set(kI16, matrix.y)),
        v_to_red(hn::Set(kI16, matrix.v_to_red)),
        u_to_green(hn::Set(kI16, matrix.u_to_green)),
        v_to_green(hn::Set(kI16, matrix.v_to_green)),
        u_to_blue(hn::Set(kI16, matrix.u_to_blue)) {}

  I16 black, y, v_to_red, u_to_green, v_to_green, u_to_blue;
};

// In each 16 bytes of a channel, the even pixels come before the odd.
constexpr uint8_t lane_of(int pixel) {
  return pixel / 16 * 16 + pixel % 2 * 8 + pixel % 16 / 2;
}

#if HWY_TARGET == HWY_AVX3_DL
// For each byte of the output, its lane among red and green, and then among that and blue.
constexpr auto kRgbLanes = [] {
  std::array<std::array<uint8_t, 3 * kVectorBytes>, 2> lanes{};
  for (int i = 0; i < 3 * kVectorBytes; ++i) {
    lanes[0][i] = lane_of(i / 3) + (i % 3 == 1) * kVectorBytes;
    lanes[1][i] = i % 3 == 2 ? lane_of(i / 3) + kVectorBytes : i % kVectorBytes;
  }
  return lanes;
}();

HWY_INLINE void store_rgb(U8 red, U8 green, U8 blue, uint8_t* rgb) {
  for (int at = 0; at < 3 * kVectorBytes; at += kVectorBytes) {
    const U8 two =
        hn::TwoTablesLookupLanes(kU8, red, green, hn::SetTableIndices(kU8, &kRgbLanes[0][at]));
    hn::StoreU(
        hn::TwoTablesLookupLanes(kU8, two, blue, hn::SetTableIndices(kU8, &kRgbLanes[1][at])), kU8,
        rgb + at);
  }
}
#else
alignas(16) constexpr auto kPixelLanes = [] {
  std::array<uint8_t, 16> lanes{};
  for (int pixel = 0; pixel < 16; ++pixel) lanes[pixel] = lane_of(pixel);
  return lanes;
}();

HWY_INLINE void store_rgb(U8 red, U8 green, U8 blue, uint8_t* rgb) {
  const U8 lanes = hn::LoadDup128(kU8, kPixelLanes.data());
  hn::StoreInterleaved3(hn::TableLookupBytes(red, lanes), hn::TableLookupBytes(green, lanes),
                        hn::TableLookupBytes(blue, lanes), kU8, rgb);
}
#endif

// Converts as many pixels as a vector has bytes.
HWY_INLINE void convert_vector(uint8_t* rgb, const uint8_t* y, const uint8_t* u, const uint8_t* v,
                               const MatrixVectors& matrix) {
  // Shifted so that the high half of a product is in whole levels.
  const auto centred = [](I16 samples, I16 zero) HWY_ATTR {
    return hn::ShiftLeft<16 - kMatrixBits>(hn::Sub(samples, zero));
  };
  const hn::Half<decltype(kU8)> half;
  const I16 cb = centred(hn::PromoteTo(kI16, hn::LoadU(half, u)), hn::Set(kI16, 128));
  const I16 cr = centred(hn::PromoteTo(kI16, hn::LoadU(half, v)), hn::Set(kI16, 128));
  // Even and odd pixels apart, so that each lies in the lane of its chroma sample.
  const auto pairs = hn::BitCast(hn::ScalableTag<uint16_t>(), hn::LoadU(kU8, y));
  const I16 even = hn::MulHigh(
      centred(hn::And(hn::BitCast(kI16, pairs), hn::Set(kI16, 0xff)), matrix.black), matrix.y);
  const I16 odd =
      hn::MulHigh(centred(hn::BitCast(kI16, hn::ShiftRight<8>(pairs)), matrix.black), matrix.y);
  const auto channel = [&](I16 chroma) HWY_ATTR {
    return hn::ReorderDemote2To(kU8, hn::Add(even, chroma), hn::Add(odd, chroma));
  };
  store_rgb(
      channel(hn::MulHigh(cr, matrix.v_to_red)),
      channel(hn::Add(hn::MulHigh(cb, matrix.u_to_green), hn::MulHigh(cr, matrix.v_to_green))),
      channel(hn::MulHigh(cb, matrix.u_to_blue)), rgb);
}

void convert_row(uint8_t* rgb, const uint8_t* y, const uint8_t* u, const uint8_t* v, int width,
                 const YuvMatrix& matrix) {
  // The last vector overlaps the one before it, and has to start at a chroma sample.
  const int done = width < kVectorBytes ? 0 : width & ~1;
  const MatrixVectors vectors(matrix);
  for (int next = 0; next < done; next += kVectorBytes) {
    const ptrdiff_t x = std::min(next, done - kVectorBytes);
    // A large output is not in the cache, and the processor's own prefetch stops at each page.
    for (int line = 0; line < 3 * kVectorBytes; line += kCacheLineBytes) {
      __builtin_prefetch(rgb + 3 * x + kPrefetchBytes + line, /*for writing*/ 1);
    }
    convert_vector(rgb + 3 * x, y + x, u + x / 2, v + x / 2, vectors);
  }
  if (done == width) return;
  kPortableKernels.convert_row(rgb + ptrdiff_t{3} * done, y + done, u + done / 2, v + done / 2,
                               width - done, matrix);
}

HWY_INLINE void store_pixels(uint32_t* pixels, I16 red, I16 green, I16 blue) {
  const auto to_byte = [](I16 channel) HWY_ATTR {
    return hn::Clamp(channel, hn::Zero(kI16), hn::Set(kI16, 255));
  };
  const I16 low = hn::Or(to_byte(red), hn::ShiftLeft<8>(to_byte(green))), high = to_byte(blue);
  hn::Store(hn::BitCast(kU32, hn::InterleaveWholeLower(kI16, low, high)), kU32, pixels);
  hn::Store(hn::BitCast(kU32, hn::InterleaveWholeUpper(kI16, low, high)), kU32,
            pixels + kVectorPixels);
}

void merge_rgb(uint32_t* pixels, const Level* planes, size_t count) {
  for (size_t i = 0; i < count; i += 2 * kVectorPixels) {
    const auto channel = [&](int plane) HWY_ATTR {
      const I16 level = hn::Load(kI16, planes + plane * count + i);
      const I16 odd = hn::And(hn::ShiftRight<kLevelBits>(level), hn::Set(kI16, 1));
      const I16 half = hn::Add(odd, hn::Set(kI16, (1 << (kLevelBits - 1)) - 1));
      return hn::ShiftRight<kLevelBits>(hn::SaturatedAdd(level, half));
    };
    store_pixels(pixels + i, channel(0), channel(1), channel(2));
  }
}

void merge_yuv(uint32_t* pixels, const Level* planes, size_t count, const YuvMatrix& factors,
               const Rounding& rounding) {
  const MatrixVectors matrix(factors);
  const I16 black = hn::ShiftLeft<kLevelBits>(matrix.black),
            neutral = hn::Set(kI16, 128 << kLevelBits);
  const I16 mask = hn::Set(kI16, rounding.product_mask);
  const auto times = [&](I16 value, I16 factor)
                         HWY_ATTR { return hn::And(hn::MulHigh(value, factor), mask); };
  for (size_t i = 0; i < count; i += 2 * kVectorPixels) {
    const I16 luma = times(hn::SaturatedSub(hn::Load(kI16, planes + i), black), matrix.y);
    const I16 cb = hn::SaturatedSub(hn::Load(kI16, planes + count + i), neutral);
    const I16 cr = hn::SaturatedSub(hn::Load(kI16, planes + 2 * count + i), neutral);
    const auto channel = [&](int c, I16 chroma) HWY_ATTR {
      return hn::ShiftRight<kProductBits>(
          hn::Add(hn::Add(luma, chroma), hn::Set(kI16, rounding.offsets[c])));
    };
    store_pixels(pixels + i, channel(0, times(cr, matrix.v_to_red)),
                 channel(1, hn::Add(times(cb, matrix.u_to_green), times(cr, matrix.v_to_green))),
                 channel(2, times(cb, matrix.u_to_blue)));
  }
}

HWY_INLINE F32 dot(const float* factors, const F32 (&values)[3], float offset = 0) {
  F32 sum = hn::Set(kF32, offset);
  for (int i = 0; i < 3; ++i) sum = hn::MulAdd(hn::Set(kF32, factors[i]), values[i], sum);
  return sum;
}

// ToneMap::index_of(). As integers, positive floats keep their order and the others are negative.
HWY_INLINE I32 index_of(F32 light) {
  const I32 least = hn::Set(kI32, ToneMap::kLeastLightBits);
  const I32 bits = hn::Clamp(hn::BitCast(kI32, light), least, hn::BitCast(kI32, hn::Set(kF32, 1)));
  return hn::ShiftRight<ToneMap::kLightShift>(hn::Sub(bits, least));
}

HWY_INLINE void tone_map_vector(I32 (&codes)[3], const F32 (&yuv)[3], const ToneMap& map) {
  F32 wide[3], rgb[3];
  for (int c = 0; c < 3; ++c) {
    const I32 step = hn::ConvertInRangeTo(kI32, dot(map.to_signal[c], yuv, map.to_signal[c][3]));
    wide[c] =
        hn::GatherIndex(kF32, map.light.data(),
                        hn::Clamp(step, hn::Zero(kI32), hn::Set(kI32, ToneMap::kSignalSteps)));
  }
  for (int c = 0; c < 3; ++c) rgb[c] = dot(map.to_bt709[c], wide);
  const F32 gain = hn::GatherIndex(kF32, map.gain.data(), index_of(dot(map.to_luminance, rgb)));
  for (int c = 0; c < 3; ++c) {
    codes[c] = hn::GatherIndex(kI32, map.code.data(), index_of(hn::Mul(rgb[c], gain)));
  }
}

void merge_hdr(uint32_t* pixels, const Level* planes, size_t count, const ToneMap& map) {
  // Unfused, the products would round differently.
  if (!HWY_NATIVE_FMA) return kPortableKernels.merge_hdr(pixels, planes, count, map);
  for (size_t i = 0; i < count; i += kVectorPixels) {
    F32 yuv[3];
    I32 codes[3];
    for (int c = 0; c < 3; ++c) yuv[c] = load_as_floats<Level>(planes + c * count + i);
    tone_map_vector(codes, yuv, map);
    const I32 pixel = hn::Or3(codes[0], hn::ShiftLeft<8>(codes[1]), hn::ShiftLeft<16>(codes[2]));
    hn::Store(hn::BitCast(kU32, pixel), kU32, pixels + i);
  }
}

void map_tones(float* planes, size_t count, const ToneMap& map) {
  if (!HWY_NATIVE_FMA) return kPortableKernels.map_tones(planes, count, map);
  for (size_t i = 0; i < count; i += kVectorPixels) {
    F32 yuv[3];
    I32 codes[3];
    for (int c = 0; c < 3; ++c) {
      yuv[c] = hn::Mul(hn::Load(kF32, planes + c * count + i), hn::Set(kF32, 1 << kLevelBits));
    }
    tone_map_vector(codes, yuv, map);
    for (int c = 0; c < 3; ++c) {
      hn::Store(hn::ConvertTo(kF32, codes[c]), kF32, planes + c * count + i);
    }
  }
}

void pack_pixels(uint8_t* rgb, ptrdiff_t rgb_stride, const uint32_t* pixels, ptrdiff_t pixel_stride,
                 int width, int height) {
  // Each block of four pixels closes up first, and then the blocks do.
  const U8 within =
      hn::Dup128VecFromValues(kU8, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
  int32_t lanes[kVectorPixels];
  for (int i = 0; i < kVectorPixels; ++i) lanes[i] = (i + i / 3) % kVectorPixels;
  const auto across = hn::SetTableIndices(kU32, lanes);
  for (int y = 0; y < height; ++y) {
    for (ptrdiff_t x = 0; x < width; x += kVectorPixels) {
      const U8 spaced = hn::BitCast(kU8, hn::Load(kU32, pixels + y * pixel_stride + x));
      const U8 packed = hn::BitCast(
          kU8,
          hn::TableLookupLanes(hn::BitCast(kU32, hn::TableLookupBytes(spaced, within)), across));
      uint8_t* target = rgb + y * rgb_stride + 3 * x;
      const ptrdiff_t room = 3 * (width - x);
      if (room >= kVectorBytes) {
        hn::StoreU(packed, kU8, target);  // the next store overwrites the last quarter
      } else {
        hn::StoreN(packed, kU8, target, std::min<ptrdiff_t>(room, 3 * kVectorPixels));
      }
    }
  }
}

}  // namespace
}  // namespace avdec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
