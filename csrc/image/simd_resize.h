// The kernels that filter and transpose. No include guard: simd_kernels.cpp reads it per target.
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace avdec::HWY_NAMESPACE {
namespace {

// Adds up products of neighbouring 16-bit lanes in 32-bit lanes.
class PairSum {
 public:
  HWY_INLINE PairSum() : sum_(hn::Zero(kI32)), rest_(hn::Zero(kI32)) {}

  HWY_INLINE void add(I16 pairs, I16 weights) {
    sum_ = hn::ReorderWidenMulAccumulate(kI32, pairs, weights, sum_, rest_);
  }

  HWY_INLINE I32 shift_rounded(int bits) const {
    const I32 total = hn::RearrangeToOddPlusEven(sum_, rest_);
    const I32 biased = hn::Add(total, hn::Set(kI32, 1 << (bits - 1)));
    // A count for each lane is the cheaper shift from AVX2 on, but SSE4 would have to emulate it.
    if constexpr (kVectorBytes == 16) return hn::ShiftRightSame(biased, bits);
    return hn::Shr(biased, hn::Set(kI32, bits));
  }

 private:
  I32 sum_, rest_;
};

HWY_INLINE I16 broadcast_pair(const int16_t* weights) {
  int32_t pair;
  std::memcpy(&pair, weights, sizeof pair);
  return hn::BitCast(kI16, hn::Set(kI32, pair));
}

HWY_INLINE U8 load_row(const RowWindow& window, int row, ptrdiff_t offset) {
  const uint8_t* bytes = window.rows[row] + offset;
  // In integers, because the address may lie outside the plane. Locality 2 fetches into L2.
  const uintptr_t later = reinterpret_cast<uintptr_t>(bytes) + window.prefetch_bytes;
  __builtin_prefetch(reinterpret_cast<const void*>(later), 0, 2);
  return hn::LoadU(kU8, bytes);
}

// The sums for one vector of bytes. Interleaving works within blocks of 16 bytes, and so does the
// demotion that undoes it: each member has a quarter of every block.
struct ByteSums {
  HWY_INLINE ByteSums(const RowWindow& window, ptrdiff_t x) {
    const U8 zero = hn::Zero(kU8);
    for (int pair = 0; pair < window.pairs; ++pair) {
      const I16 weight = broadcast_pair(window.weights + 2 * pair);
      const U8 above = load_row(window, 2 * pair, x), below = load_row(window, 2 * pair + 1, x);
      const U8 lower = hn::InterleaveLower(kU8, above, below);
      const U8 upper = hn::InterleaveUpper(kU8, above, below);
      first.add(hn::BitCast(kI16, hn::InterleaveLower(kU8, lower, zero)), weight);
      second.add(hn::BitCast(kI16, hn::InterleaveUpper(kU8, lower, zero)), weight);
      third.add(hn::BitCast(kI16, hn::InterleaveLower(kU8, upper, zero)), weight);
      fourth.add(hn::BitCast(kI16, hn::InterleaveUpper(kU8, upper, zero)), weight);
    }
  }

  PairSum first, second, third, fourth;
};

HWY_INLINE I16 demoted(const PairSum& lower, const PairSum& upper, int shift) {
  return hn::ReorderDemote2To(kI16, lower.shift_rounded(shift), upper.shift_rounded(shift));
}

HWY_INLINE void sum_bytes(Level* sum, const RowWindow& window, ptrdiff_t x) {
  const ByteSums sums(window, x);
  const hn::ScalableTag<uint64_t> quads;
  const auto even = hn::BitCast(quads, demoted(sums.first, sums.third, window.shift));
  const auto odd = hn::BitCast(quads, demoted(sums.second, sums.fourth, window.shift));
  hn::StoreU(hn::BitCast(kI16, hn::InterleaveWholeLower(quads, even, odd)), kI16, sum + x);
  hn::StoreU(hn::BitCast(kI16, hn::InterleaveWholeUpper(quads, even, odd)), kI16,
             sum + x + kVectorBytes / 2);
}

HWY_INLINE void sum_bytes(uint8_t* sum, const RowWindow& window, ptrdiff_t x) {
  const ByteSums sums(window, x);
  hn::StoreU(hn::ReorderDemote2To(kU8, demoted(sums.first, sums.second, window.shift),
                                  demoted(sums.third, sums.fourth, window.shift)),
             kU8, sum + x);
}

HWY_INLINE void sum_words(Level* sum, const RowWindow& window, ptrdiff_t x) {
  PairSum lower, upper;
  for (int pair = 0; pair < window.pairs; ++pair) {
    const I16 weight = broadcast_pair(window.weights + 2 * pair);
    const I16 above = hn::BitCast(kI16, load_row(window, 2 * pair, 2 * x));
    const I16 below = hn::BitCast(kI16, load_row(window, 2 * pair + 1, 2 * x));
    lower.add(hn::InterleaveLower(kI16, above, below), weight);
    upper.add(hn::InterleaveUpper(kI16, above, below), weight);
  }
  hn::StoreU(demoted(lower, upper, window.shift), kI16, sum + x);
}

// With a known count, the rows and weights stay in registers.
template <int kPairs>
void sum_few_rows(Level* sum, RowWindow window, int samples) {
  const uint8_t* rows[2 * kPairs];
  int16_t weights[2 * kPairs];
  std::copy_n(window.rows, 2 * kPairs, rows);
  std::copy_n(window.weights, 2 * kPairs, weights);
  window.rows = rows;
  window.weights = weights;
  window.pairs = kPairs;
  for (int x = 0; x < samples; x += kVectorBytes)
    sum_bytes(sum, window, std::min(x, samples - kVectorBytes));
}

void filter_rows(Level* sum, const RowWindow& given, int samples) {
  const RowWindow window = given;  // a copy, which the stores cannot alias
  const int step = window.two_byte_samples ? kVectorBytes / 2 : kVectorBytes;
  if (samples < step) return kPortableKernels.filter_rows(sum, given, samples);
  // The last vector overlaps the one before it, so nothing is read past the end of a row.
  const int last = samples - step;
  if (window.two_byte_samples) {
    for (int x = 0; x < samples; x += step) sum_words(sum, window, std::min(x, last));
  } else if (window.pairs <= 2) {
    (window.pairs == 1 ? sum_few_rows<1> : sum_few_rows<2>)(sum, window, samples);
  } else {
    for (int x = 0; x < samples; x += step) sum_bytes(sum, window, std::min(x, last));
  }
}

void filter_bytes(uint8_t* sum, const RowWindow& given, int samples) {
  if (samples < kVectorBytes) return kPortableKernels.filter_bytes(sum, given, samples);
  const RowWindow window = given;
  for (int x = 0; x < samples; x += kVectorBytes)
    sum_bytes(sum, window, std::min(x, samples - kVectorBytes));
}

// A vector of 16-byte blocks that lie `stride` bytes apart.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const uint8_t* source, ptrdiff_t stride) {
  constexpr int kBlocks = hn::MaxLanes(Tag()) / 16;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(tag, source);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, source + kBlocks / 2 * stride, stride),
                       load_blocks(half, source, stride));
  }
}

// Transposes 16 columns of as many rows as a vector has bytes, by four perfect shuffles.
HWY_INLINE void transpose_tile(uint8_t* target, ptrdiff_t target_stride, const uint8_t* source,
                               ptrdiff_t source_stride) {
  U8 lines[5][16];
  HWY_UNROLL(16)
  for (int i = 0; i < 16; ++i)
    lines[0][i] = load_blocks(kU8, source + i * source_stride, 16 * source_stride);
  HWY_UNROLL(4)
  for (int round = 0; round < 4; ++round) {
    HWY_UNROLL(8)
    for (int i = 0; i < 8; ++i) {
      lines[round + 1][2 * i] = hn::InterleaveLower(kU8, lines[round][i], lines[round][i + 8]);
      lines[round + 1][2 * i + 1] = hn::InterleaveUpper(kU8, lines[round][i], lines[round][i + 8]);
    }
  }
  HWY_UNROLL(16)
  for (int i = 0; i < 16; ++i) hn::StoreU(lines[4][i], kU8, target + i * target_stride);
}

void transpose_bytes(uint8_t* target, ptrdiff_t target_stride, const uint8_t* source,
                     ptrdiff_t source_stride, int width, int height) {
  if (width < 16 || height < kVectorBytes) {
    return kPortableKernels.transpose_bytes(target, target_stride, source, source_stride, width,
                                            height);
  }
  for (int top = 0; top < height; top += kVectorBytes) {
    for (int left = 0; left < width; left += 16) {
      const int x = std::min(left, width - 16), y = std::min(top, height - kVectorBytes);
      transpose_tile(target + x * target_stride + y, target_stride, source + y * source_stride + x,
                     source_stride);
    }
  }
}

// Reads four 32-bit columns of as many rows, `stride` bytes apart, as a vector has lanes.
HWY_INLINE void load_columns(const void* source, ptrdiff_t stride, U32* columns) {
  for (int i = 0; i < 4; ++i) {
    columns[i] = hn::BitCast(
        kU32, load_blocks(kU8, static_cast<const uint8_t*>(source) + i * stride, 4 * stride));
  }
  transpose_fours(kU32, columns);
}

// From (R0 G0) (B0 R1) (G1 B1) to (R0 R1) (G0 G1) (B0 B1).
HWY_INLINE void pair_channels(U32* pairs) {
  const auto join = [](U32 even, U32 odd) HWY_ATTR {
    return hn::BitCast(kU32, hn::OddEven(hn::BitCast(kI16, odd), hn::BitCast(kI16, even)));
  };
  const U32 green = hn::Or(hn::ShiftRight<16>(pairs[0]), hn::ShiftLeft<16>(pairs[2]));
  pairs[0] = join(pairs[0], pairs[1]);
  pairs[2] = join(pairs[1], pairs[2]);
  pairs[1] = green;
}

template <int kChannels>
void transpose_channels(Level* columns, ptrdiff_t channel_stride, const Level* strip, int width) {
  const ptrdiff_t row_stride = ptrdiff_t{width} * kChannels;
  for (int row = 0; row < kStripRows; row += kVectorPixels) {
    for (ptrdiff_t x = 0; x < width; x += 8) {
      U32 pairs[4 * kChannels];
      for (int i = 0; i < kChannels; ++i) {
        load_columns(strip + row * row_stride + x * kChannels + 8 * i, row_stride * sizeof(Level),
                     pairs + 4 * i);
      }
      for (int pair = 0; pair < 4; ++pair) {
        if constexpr (kChannels == 3) pair_channels(pairs + 3 * pair);
        for (int channel = 0; channel < kChannels; ++channel) {
          hn::Store(hn::BitCast(kI16, pairs[pair * kChannels + channel]), kI16,
                    columns + channel * channel_stride + (x + 2 * pair) * kStripRows + 2 * row);
        }
      }
    }
  }
}

void transpose_strip(Level* columns, ptrdiff_t channel_stride, const Level* strip, int width,
                     int channels) {
  (channels == 1 ? transpose_channels<1> : transpose_channels<3>)(columns, channel_stride, strip,
                                                                  width);
}

// `kStride` is the filter's, or 0 for any.
template <int kStride>
void sum_columns(Level* plane, const Level* columns, const Filter& filter) {
  // Four sums at a time hide the multiplier's latency. They span one to four outputs.
  constexpr int kSums = 4, kOutputs = kSums * kVectorPixels / kStripRows;
  const ptrdiff_t stride = kStride ? kStride : filter.stride, outputs = std::ssize(filter.first);
  const int bits = filter.bits;
  const int* first = filter.first.data();
  const int16_t* weights = filter.weights.data();
  for (ptrdiff_t x = 0; x < outputs; x += kOutputs) {
    PairSum sums[kSums];
    for (ptrdiff_t tap = 0; tap < stride; tap += 2) {
      for (int i = 0; i < kSums; ++i) {
        const ptrdiff_t output = x + i * kVectorPixels / kStripRows;
        const Level* pairs = columns + (first[output] + tap) * kStripRows;
        sums[i].add(hn::Load(kI16, pairs + 2 * (i * kVectorPixels % kStripRows)),
                    broadcast_pair(weights + output * stride + tap));
      }
    }
    for (int i = 0; i < kSums; i += 2) {
      hn::Store(
          hn::OrderedDemote2To(kI16, sums[i].shift_rounded(bits), sums[i + 1].shift_rounded(bits)),
          kI16, plane + x * kStripRows + i * kVectorPixels);
    }
  }
}

void filter_columns(Level* plane, const Level* columns, const Filter& filter) {
  (filter.stride == 4   ? sum_columns<4>
   : filter.stride == 6 ? sum_columns<6>
                        : sum_columns<0>)(plane, columns, filter);
}

void transpose_pixels(uint32_t* rows, const uint32_t* columns, int width) {
  for (ptrdiff_t row = 0; row < kStripRows; row += 4) {
    for (ptrdiff_t x = 0; x < width; x += kVectorPixels) {
      U32 pixels[4];
      load_columns(columns + x * kStripRows + row, kStripRows * sizeof(uint32_t), pixels);
      for (int i = 0; i < 4; ++i) hn::Store(pixels[i], kU32, rows + (row + i) * width + x);
    }
  }
}

}  // namespace
}  // namespace avdec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
