// The kernels that move pixels. No include guard: it is read once per target.
HWY_BEFORE_NAMESPACE();
namespace avdec::HWY_NAMESPACE {
namespace {

// Shuffles stay within blocks of 16 bytes.
constexpr int kBlockBytes = 16;
constexpr int kVectorBlocks = kVectorBytes / kBlockBytes;

HWY_INLINE I32 weighed_pairs(I16 first, I16 first_weights, I16 second, I16 second_weights) {
  return hn::Add(hn::WidenMulPairwiseAdd(kI32, first, first_weights),
                 hn::WidenMulPairwiseAdd(kI32, second, second_weights));
}

// From the bytes of taps 0 and 1, and of taps 2 and 3, side by side.
HWY_INLINE I16 weighed_bytes(U8 first, I16 first_weights, U8 second, I16 second_weights) {
  const U8 zero = hn::Zero(kU8);
  const I32 lower =
      weighed_pairs(hn::BitCast(kI16, hn::InterleaveLower(kU8, first, zero)), first_weights,
                    hn::BitCast(kI16, hn::InterleaveLower(kU8, second, zero)), second_weights);
  const I32 upper =
      weighed_pairs(hn::BitCast(kI16, hn::InterleaveUpper(kU8, first, zero)), first_weights,
                    hn::BitCast(kI16, hn::InterleaveUpper(kU8, second, zero)), second_weights);
  return hn::ReorderDemote2To(kI16, hn::ShiftRight<kTapBits>(lower),
                              hn::ShiftRight<kTapBits>(upper));
}

// Each ReorderDemote2To undoes the order that an interleaving left.
void weigh_taps(uint8_t* target, const uint8_t* values, ptrdiff_t tap_stride, int count,
                const TapWeights& weights) {
  if (count < kVectorBytes) {
    return kPortableAugmentKernels.weigh_taps(target, values, tap_stride, count, weights);
  }
  const I16 first = hn::OddEven(hn::Set(kI16, weights[1]), hn::Set(kI16, weights[0]));
  const I16 second = hn::OddEven(hn::Set(kI16, weights[3]), hn::Set(kI16, weights[2]));
  for (int next = 0; next < count; next += kVectorBytes) {
    const int x = std::min(next, count - kVectorBytes);
    U8 taps[4];
    for (int tap = 0; tap < 4; ++tap) taps[tap] = hn::LoadU(kU8, values + x + tap * tap_stride);
    const I16 lower = weighed_bytes(hn::InterleaveLower(kU8, taps[0], taps[1]), first,
                                    hn::InterleaveLower(kU8, taps[2], taps[3]), second);
    const I16 upper = weighed_bytes(hn::InterleaveUpper(kU8, taps[0], taps[1]), first,
                                    hn::InterleaveUpper(kU8, taps[2], taps[3]), second);
    hn::StoreU(hn::ReorderDemote2To(kU8, lower, upper), kU8, target + x);
  }
}

// Into each block, the four pixels from one of `corners` on.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const uint32_t* pixels, const int32_t* corners) {
  constexpr int kBlocks = hn::MaxLanes(Tag()) * sizeof(uint32_t) / kBlockBytes;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(tag, pixels + *corners);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, pixels, corners + kBlocks / 2),
                       load_blocks(half, pixels, corners));
  }
}

// Each block makes one pixel, since a row of its square and its weights both fill a block.
void weigh_squares(uint32_t* target, const Squares& given, int count) {
  static_assert(sizeof(SquareWeights) == kBlockBytes);
  if (count < kVectorBlocks) return kPortableAugmentKernels.weigh_squares(target, given, count);
  const Squares squares = given;  // a copy, which the stores cannot alias
  constexpr int kDroppedBits = kTapBits - kLevelBits;
  // Each channel of two pixels side by side, widened with the zero in byte 3.
  const U8 left_order =
      hn::Dup128VecFromValues(kU8, 0, 3, 4, 3, 1, 3, 5, 3, 2, 3, 6, 3, 3, 3, 3, 3);
  const U8 right_order = hn::Add(left_order, hn::Set(kU8, 8));
  const hn::Rebind<uint8_t, decltype(kI32)> bytes;

  for (int next = 0; next < count; next += kVectorBlocks) {
    const int x = std::min(next, count - kVectorBlocks);
    const I32 weights =
        hn::BitCast(kI32, hn::LoadU(kU8, reinterpret_cast<const uint8_t*>(squares.weights + x)));
    I32 rows[4];
    for (int y = 0; y < 4; ++y) {
      const U8 row = hn::BitCast(
          kU8, load_blocks(kU32, squares.pixels + y * squares.stride, squares.corners + x));
      rows[y] = hn::Add(weighed_pairs(hn::BitCast(kI16, hn::TableLookupBytes(row, left_order)),
                                      hn::BitCast(kI16, hn::Broadcast<0>(weights)),
                                      hn::BitCast(kI16, hn::TableLookupBytes(row, right_order)),
                                      hn::BitCast(kI16, hn::Broadcast<1>(weights))),
                        hn::Set(kI32, 1 << (kDroppedBits - 1)));
    }
    I16 levels[2];  // of two rows, side by side
    for (int pair = 0; pair < 2; ++pair) {
      levels[pair] =
          hn::OddEven(hn::BitCast(kI16, hn::ShiftLeft<16 - kDroppedBits>(rows[2 * pair + 1])),
                      hn::BitCast(kI16, hn::ShiftRight<kDroppedBits>(rows[2 * pair])));
    }
    const I32 sums = weighed_pairs(levels[0], hn::BitCast(kI16, hn::Broadcast<2>(weights)),
                                   levels[1], hn::BitCast(kI16, hn::Broadcast<3>(weights)));
    hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<kTapBits + kLevelBits>(sums)), bytes,
               reinterpret_cast<uint8_t*>(target + x));
  }
}

void join_pixels(uint32_t* pixels, const uint8_t* const planes[3], int count) {
  if (count < kVectorBytes) return kPortableAugmentKernels.join_pixels(pixels, planes, count);
  for (int next = 0; next < count; next += kVectorBytes) {
    const int x = std::min(next, count - kVectorBytes);
    hn::StoreInterleaved4(hn::LoadU(kU8, planes[0] + x), hn::LoadU(kU8, planes[1] + x),
                          hn::LoadU(kU8, planes[2] + x), hn::Zero(kU8), kU8,
                          reinterpret_cast<uint8_t*>(pixels + x));
  }
}

void split_pixels(uint8_t* const planes[3], const uint32_t* pixels, int count) {
  if (count < kVectorBytes) return kPortableAugmentKernels.split_pixels(planes, pixels, count);
  for (int next = 0; next < count; next += kVectorBytes) {
    const int x = std::min(next, count - kVectorBytes);
    U8 red, green, blue, zero;
    hn::LoadInterleaved4(kU8, reinterpret_cast<const uint8_t*>(pixels + x), red, green, blue, zero);
    hn::StoreU(red, kU8, planes[0] + x);
    hn::StoreU(green, kU8, planes[1] + x);
    hn::StoreU(blue, kU8, planes[2] + x);
  }
}

void join_rgb(uint8_t* rgb, const uint8_t* const planes[3], int count) {
  if (count < kVectorBytes) return kPortableAugmentKernels.join_rgb(rgb, planes, count);
  for (int next = 0; next < count; next += kVectorBytes) {
    const ptrdiff_t x = std::min(next, count - kVectorBytes);
    hn::StoreInterleaved3(hn::LoadU(kU8, planes[0] + x), hn::LoadU(kU8, planes[1] + x),
                          hn::LoadU(kU8, planes[2] + x), kU8, rgb + 3 * x);
  }
}

}  // namespace
}  // namespace avdec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
