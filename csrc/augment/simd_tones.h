// The kernels that change pixels where they are. No include guard: it is read once per target.
HWY_BEFORE_NAMESPACE();
namespace avdec::HWY_NAMESPACE {
namespace {

// How many entries of a table one instruction chooses from.
constexpr bool kHasWideLookup = HWY_TARGET == HWY_AVX3_DL || HWY_ARCH_ARM_A64;
constexpr int kLookupEntries = kHasWideLookup ? 2 * kVectorBytes : 16;

// From the `kEntries` at `table`, by the low bits of each value.
template <int kEntries>
HWY_INLINE U8 looked_up(U8 values, const uint8_t* table) {
  if constexpr (kEntries > kLookupEntries) {
    constexpr int kHalf = kEntries / 2;
    return hn::IfThenElse(hn::TestBit(values, hn::Set(kU8, kHalf)),
                          looked_up<kHalf>(values, table + kHalf), looked_up<kHalf>(values, table));
  } else if constexpr (kHasWideLookup) {
    const U8 places = hn::And(values, hn::Set(kU8, kEntries - 1));
    return hn::TwoTablesLookupLanes(kU8, hn::LoadU(kU8, table),
                                    hn::LoadU(kU8, table + kVectorBytes),
                                    hn::IndicesFromVec(kU8, places));
  } else {
    return hn::TableLookupBytes(hn::LoadDup128(kU8, table),
                                hn::And(values, hn::Set(kU8, kEntries - 1)));
  }
}

void look_up(uint8_t* values, int count, const ToneTable& given) {
  // Sixteen shuffles for sixteen values are slower than sixteen loads.
  if (kLookupEntries == kVectorBytes) return kPortableAugmentKernels.look_up(values, count, given);
  const ToneTable table = given;  // a copy, which the stores cannot alias
  for (; count >= kVectorBytes; count -= kVectorBytes, values += kVectorBytes) {
    hn::StoreU(looked_up<256>(hn::LoadU(kU8, values), table.data()), kU8, values);
  }
  kPortableAugmentKernels.look_up(values, count, given);
}

PlaneSummary summarize(const uint8_t* values, int count) {
  const hn::ScalableTag<uint64_t> u64;
  U8 lowest = hn::Set(kU8, UINT8_MAX), highest = hn::Zero(kU8);
  auto sums = hn::Zero(u64);
  for (; count >= kVectorBytes; count -= kVectorBytes, values += kVectorBytes) {
    const U8 bytes = hn::LoadU(kU8, values);
    lowest = hn::Min(lowest, bytes);
    highest = hn::Max(highest, bytes);
    sums = hn::Add(sums, hn::SumsOf8(bytes));
  }
  const PlaneSummary rest = kPortableAugmentKernels.summarize(values, count);
  return {std::min(rest.lowest, hn::ReduceMin(kU8, lowest)),
          std::max(rest.highest, hn::ReduceMax(kU8, highest)), rest.sum + hn::ReduceSum(u64, sums)};
}

// Rounds toward zero and clamps. The values must fit 32 bits.
HWY_INLINE void store_as_bytes(uint8_t* target, F32 values) {
  const hn::Rebind<uint8_t, decltype(kF32)> bytes;
  hn::StoreU(hn::DemoteTo(bytes, hn::ConvertInRangeTo(kI32, values)), bytes, target);
}

// The sums have 24 bits, so floats hold them exactly.
void make_gray(uint8_t* gray, const uint8_t* const planes[3], int count) {
  const uint8_t* rest[] = {planes[0], planes[1], planes[2]};
  for (; count >= kVectorPixels; count -= kVectorPixels, gray += kVectorPixels) {
    F32 sum = hn::Set(kF32, 0.5f);
    for (int c = 0; c < 3; rest[c++] += kVectorPixels) {
      const F32 share = hn::Set(kF32, static_cast<float>(kGrayShares[c]) / (1 << kGrayBits));
      sum = hn::MulAdd(load_as_floats<uint8_t>(rest[c]), share, sum);
    }
    store_as_bytes(gray, sum);
  }
  kPortableAugmentKernels.make_gray(gray, rest, count);
}

void blend(uint8_t* values, const uint8_t* bases, int count, float factor) {
  const F32 factors = hn::Set(kF32, factor);
  int i = 0;
  for (; i + kVectorPixels <= count; i += kVectorPixels) {
    const F32 base = load_as_floats<uint8_t>(bases + i);
    const F32 distance = hn::Sub(load_as_floats<uint8_t>(values + i), base);
    store_as_bytes(values + i, hn::Add(base, hn::Mul(factors, distance)));
  }
  kPortableAugmentKernels.blend(values + i, bases + i, count - i, factor);
}

void smooth(uint8_t* target, const uint8_t* values, ptrdiff_t stride, int count) {
  const hn::Rebind<uint8_t, decltype(kI16)> bytes;
  constexpr int kStep = kVectorBytes / 2;
  constexpr int16_t kThirteenth = (1 << 16) / 13 + 1;  // exact for sums up to 13 * 256
  int i = 0;
  for (; i + kStep <= count; i += kStep) {
    const I16 middle = hn::PromoteTo(kI16, hn::LoadU(bytes, values + i));
    I16 sum = hn::Add(hn::ShiftLeft<2>(middle), hn::Set(kI16, 6));
    for (int y = -1; y <= 1; ++y) {
      for (int x = -1; x <= 1; ++x) {
        sum = hn::Add(sum, hn::PromoteTo(kI16, hn::LoadU(bytes, values + i + y * stride + x)));
      }
    }
    const I16 mean = hn::MulHigh(sum, hn::Set(kI16, kThirteenth));
    hn::StoreU(hn::DemoteTo(bytes, mean), bytes, target + i);
  }
  kPortableAugmentKernels.smooth(target + i, values + i, stride, count - i);
}

void turn_hue(uint8_t* const planes[3], int count, float turns) {
  const std::array<float, 3> phases = hue_phases(turns);
  uint8_t* rest[] = {planes[0], planes[1], planes[2]};
  const F32 zero = hn::Zero(kF32);
  for (; count >= kVectorPixels; count -= kVectorPixels) {
    const F32 red = load_as_floats<uint8_t>(rest[0]), green = load_as_floats<uint8_t>(rest[1]),
              blue = load_as_floats<uint8_t>(rest[2]);
    const F32 highest = hn::Max(red, hn::Max(green, blue));
    const F32 chroma = hn::Sub(highest, hn::Min(red, hn::Min(green, blue)));
    const F32 twice = hn::Add(chroma, chroma), four_times = hn::Add(twice, twice);
    const F32 turn = hn::Add(twice, four_times);
    F32 hue = hn::IfThenElse(hn::Eq(green, highest), hn::Add(twice, hn::Sub(blue, red)),
                             hn::Add(four_times, hn::Sub(red, green)));
    hue = hn::IfThenElse(hn::Eq(red, highest), hn::Sub(green, blue), hue);
    hue = hn::MaskedAddOr(hue, hn::Lt(hue, zero), hue, turn);
    for (int c = 0; c < 3; rest[c++] += kVectorPixels) {
      F32 place = hn::Add(hue, hn::Mul(hn::Set(kF32, phases[c]), chroma));
      place = hn::MaskedSubOr(place, hn::Ge(place, turn), place, turn);
      const F32 fall = hn::Clamp(hn::Min(place, hn::Sub(four_times, place)), zero, chroma);
      store_as_bytes(rest[c], hn::Add(hn::Sub(highest, fall), hn::Set(kF32, 0.5f)));
    }
  }
  kPortableAugmentKernels.turn_hue(rest, count, turns);
}

}  // namespace
}  // namespace avdec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
