// Names for the vectors of a target. No include guard: it is read once per target.
HWY_BEFORE_NAMESPACE();
namespace avdec::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr const char* kName = HWY_TARGET == HWY_AVX3_DL ? "avx512"
                              : HWY_TARGET == HWY_AVX2  ? "avx2"
                              : HWY_TARGET == HWY_SSE4  ? "sse4"
                                                        : "neon";

constexpr hn::ScalableTag<uint8_t> kU8;
constexpr hn::ScalableTag<int16_t> kI16;
constexpr hn::ScalableTag<int32_t> kI32;
constexpr hn::ScalableTag<uint32_t> kU32;
constexpr hn::ScalableTag<float> kF32;

using U8 = hn::Vec<decltype(kU8)>;
using I16 = hn::Vec<decltype(kI16)>;
using I32 = hn::Vec<decltype(kI32)>;
using U32 = hn::Vec<decltype(kU32)>;
using F32 = hn::Vec<decltype(kF32)>;

constexpr int kVectorBytes = hn::MaxLanes(kU8);
constexpr int kVectorPixels = hn::MaxLanes(kU32);
static_assert(kStripRows % kVectorPixels == 0 && kColumnMultiple % kVectorPixels == 0);

constexpr int kPrefetchBytes = 1024;

// Four rows of 32-bit values become four columns, within each 128 bits.
template <typename Tag, typename Ints = hn::Vec<Tag>>
HWY_INLINE void transpose_fours(Tag ints, Ints* rows) {
  const hn::Repartition<int64_t, Tag> pairs;
  const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(ints, rows[0], rows[1]));
  const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(ints, rows[0], rows[1]));
  const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(ints, rows[2], rows[3]));
  const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(ints, rows[2], rows[3]));
  rows[0] = hn::BitCast(ints, hn::InterleaveLower(pairs, low01, low23));
  rows[1] = hn::BitCast(ints, hn::InterleaveUpper(pairs, low01, low23));
  rows[2] = hn::BitCast(ints, hn::InterleaveLower(pairs, high01, high23));
  rows[3] = hn::BitCast(ints, hn::InterleaveUpper(pairs, high01, high23));
}

// One vector, from samples at any alignment.
template <typename Sample>
HWY_INLINE F32 load_as_floats(const void* source) {
  const hn::CappedTag<uint8_t, kVectorPixels * sizeof(Sample)> bytes;
  const auto samples = hn::BitCast(hn::Rebind<Sample, decltype(kF32)>(),
                                   hn::LoadU(bytes, static_cast<const uint8_t*>(source)));
  if constexpr (std::is_same_v<Sample, float>) {
    return samples;
  } else {
    return hn::ConvertTo(kF32, hn::PromoteTo(kI32, samples));
  }
}

}  // namespace
}  // namespace avdec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
