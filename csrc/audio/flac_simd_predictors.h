// Runs the predictors of several subframes at once, one in each lane. A predictor needs its last
// sample for the next, so a single one leaves a vector idle. Read once per target: no include
// guard.
HWY_BEFORE_NAMESPACE();
namespace avdec::HWY_NAMESPACE {
namespace {

constexpr int kStep = 4;  // samples of each lane between two transpositions

// For streams of up to 16 bits.
struct ShallowLanes {
  static constexpr hn::CappedTag<int32_t, kFlacLanes> kInts{};
  static constexpr bool kIsDeep = false;
  using Ints = hn::Vec<decltype(kInts)>;
  using Vector = Ints;

  static HWY_INLINE Vector coefficient(Ints value, Ints) { return value; }
  static HWY_INLINE Vector from_ints(Ints value) { return value; }
  static HWY_INLINE Ints to_ints(Vector value) { return value; }
  static HWY_INLINE Vector first_sum(Ints) { return hn::Zero(kInts); }
  static HWY_INLINE Vector sample(Vector sum, Ints shift, Ints residual) {
    return hn::Add(residual, hn::Shr(sum, shift));
  }
};

#if HWY_MAX_BYTES >= 32
// A double holds every sum of 32 products of 25 and 15 bits exactly.
struct DeepLanes {
  static constexpr hn::CappedTag<double, kFlacLanes> kDoubles{};
  static constexpr hn::Rebind<int32_t, decltype(kDoubles)> kInts{};
  static constexpr bool kIsDeep = true;
  using Ints = hn::Vec<decltype(kInts)>;
  using Vector = hn::Vec<decltype(kDoubles)>;

  static HWY_INLINE Vector coefficient(Ints value, Ints shift) {
    return hn::Div(from_ints(value), from_ints(hn::Shl(hn::Set(kInts, 1), shift)));
  }
  static HWY_INLINE Vector from_ints(Ints value) { return hn::PromoteTo(kDoubles, value); }
  static HWY_INLINE Ints to_ints(Vector value) { return hn::DemoteTo(kInts, value); }
  static HWY_INLINE Vector first_sum(Ints residual) { return from_ints(residual); }
  static HWY_INLINE Vector sample(Vector sum, Ints, Ints) { return hn::Floor(sum); }
};
#endif

// Gives columns[k] the value `at + k` of every row.
template <typename Tag, typename Ints = hn::Vec<Tag>>
HWY_INLINE void load_columns(Tag ints, int32_t* const* rows, ptrdiff_t at, Ints (&columns)[kStep]) {
  for (int k = 0; k < kStep; ++k) {
    if constexpr (hn::MaxLanes(Tag()) == kStep) {
      columns[k] = hn::LoadU(ints, rows[k] + at);
    } else {
      const hn::Half<Tag> half;
      columns[k] =
          hn::Combine(ints, hn::LoadU(half, rows[kStep + k] + at), hn::LoadU(half, rows[k] + at));
    }
  }
  transpose_fours(ints, columns);
}

template <typename Tag, typename Ints = hn::Vec<Tag>>
HWY_INLINE void store_columns(Tag ints, Ints (&columns)[kStep], int32_t* const* rows,
                              ptrdiff_t at) {
  transpose_fours(ints, columns);
  for (int k = 0; k < kStep; ++k) {
    if constexpr (hn::MaxLanes(Tag()) == kStep) {
      hn::StoreU(columns[k], ints, rows[k] + at);
    } else {
      const hn::Half<Tag> half;
      hn::StoreU(hn::LowerHalf(half, columns[k]), half, rows[k] + at);
      hn::StoreU(hn::UpperHalf(half, columns[k]), half, rows[kStep + k] + at);
    }
  }
}

template <typename Lanes, int kOrder>
HWY_NOINLINE void predict_to_order(FlacSubframe* subframes, int length) {
  using Ints = typename Lanes::Ints;
  using Vector = typename Lanes::Vector;
  constexpr auto kInts = Lanes::kInts;
  constexpr int kCount = hn::MaxLanes(kInts);

  // The lanes' orders differ, so each is brought to the same place first.
  int32_t *rows[kCount], column[kCount];
  for (int lane = 0; lane < kCount; ++lane) {
    predict_flac_start(subframes[lane], kOrder, Lanes::kIsDeep);
    rows[lane] = subframes[lane].values;
    column[lane] = subframes[lane].shift;
  }
  const Ints shift = hn::LoadU(kInts, column);
  Vector coefficients[kOrder], samples[kOrder + kStep];  // the oldest first
  for (int i = 0; i < kOrder; ++i) {
    for (int lane = 0; lane < kCount; ++lane)
      column[lane] = subframes[lane].coefficients[kOrder - 1 - i];
    coefficients[i] = Lanes::coefficient(hn::LoadU(kInts, column), shift);
    for (int lane = 0; lane < kCount; ++lane) column[lane] = rows[lane][i];
    samples[i] = Lanes::from_ints(hn::LoadU(kInts, column));
  }

  const hn::RebindToUnsigned<decltype(kInts)> unsigned_ints;
  for (ptrdiff_t at = kOrder; at < length; at += kStep) {
    Ints columns[kStep];
    load_columns(kInts, rows, at, columns);
#pragma GCC unroll 4
    for (int k = 0; k < kStep; ++k) {
      const Ints half =
          hn::BitCast(kInts, hn::ShiftRight<1>(hn::BitCast(unsigned_ints, columns[k])));
      const Ints residual = hn::Xor(half, hn::Neg(hn::And(columns[k], hn::Set(kInts, 1))));
      Vector sum = Lanes::first_sum(residual);
#pragma GCC unroll 32
      for (int i = 0; i < kOrder; ++i) sum = hn::MulAdd(coefficients[i], samples[k + i], sum);
      samples[kOrder + k] = Lanes::sample(sum, shift, residual);
      columns[k] = Lanes::to_ints(samples[kOrder + k]);
    }
    store_columns(kInts, columns, rows, at);
#pragma GCC unroll 32
    for (int i = 0; i < kOrder; ++i) samples[i] = samples[i + kStep];
  }
}

template <typename Lanes>
void predict_in(std::span<FlacSubframe, kFlacLanes> lanes, int used_lanes) {
  constexpr int kCount = hn::MaxLanes(Lanes::kInts);
  for (int first = 0; first < used_lanes; first += kCount) {
    int order = 0, length = 0;
    for (int lane = first; lane < std::min(used_lanes, first + kCount); ++lane) {
      order = std::max(order, lanes[lane].order);
      length = std::max(length, lanes[lane].length);
    }
    const auto kernel = order <= 4    ? predict_to_order<Lanes, 4>
                        : order <= 8  ? predict_to_order<Lanes, 8>
                        : order <= 12 ? predict_to_order<Lanes, 12>
                                      : predict_to_order<Lanes, kMostFlacOrder>;
    kernel(&lanes[first], length);
  }
}

void predict(std::span<FlacSubframe, kFlacLanes> lanes, int used_lanes, bool is_deep) {
  if (!is_deep) return predict_in<ShallowLanes>(lanes, used_lanes);
#if HWY_MAX_BYTES >= 32
  predict_in<DeepLanes>(lanes, used_lanes);
#else
  kPortableFlacKernels.predict(lanes, used_lanes, is_deep);
#endif
}

template <typename Sample>
bool store(std::span<const FlacSubframe> frame, FlacStereo stereo, int bits, Sample* planes) {
  return store_flac_channels(frame, stereo, bits, planes);
}

}  // namespace
}  // namespace avdec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
