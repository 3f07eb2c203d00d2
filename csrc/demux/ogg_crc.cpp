#include "demux/ogg_crc.h"

#include <array>
#include <cstring>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace avdec {
namespace {

constexpr uint32_t kPolynomial = 0x04c11db7;

constexpr uint32_t times_power_of_x(uint32_t value, int exponent) {
  for (int i = 0; i < exponent; ++i) value = value << 1 ^ (value >> 31 ? kPolynomial : 0);
  return value;
}

// What a byte adds to the checksum, by the number of bytes that follow it.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t value = byte << 24;
    for (auto& table : tables) table[byte] = value = times_power_of_x(value, 8);
  }
  return tables;
}();

uint32_t by_tables(ByteView front, ByteView rest) {
  uint32_t crc = 0;
  for (ByteView data : {front, rest}) {
    for (; !data.empty(); data = data.subspan(8)) {
      const uint32_t head = std::exchange(crc, 0) ^ static_cast<uint32_t>(big_endian(&data[0], 4));
      for (int i = 0; i < 4; ++i) {
        crc ^= kTables[4 + i][head >> 8 * i & 255] ^ kTables[i][data[7 - i]];
      }
    }
  }
  return crc;
}

#if defined(__x86_64__)
#define AVDEC_CLMUL gnu::target("pclmul,ssse3")
#define AVDEC_WIDE_CLMUL gnu::target("pclmul,avx2,vpclmulqdq")

// The checksum is a remainder, so 16 bytes can be replaced by their product with a power of x,
// added to the 16 bytes that lie that much further on. This folding leaves only the last 16 to the
// tables.

template <int kDistanceBytes>
[[AVDEC_CLMUL]] __m128i factors() {
  constexpr uint32_t kLow = times_power_of_x(1, 8 * kDistanceBytes);
  return _mm_set_epi64x(std::integral_constant<uint32_t, times_power_of_x(kLow, 64)>(), kLow);
}

[[AVDEC_CLMUL]] __m128i reversal() {
  return _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

[[AVDEC_CLMUL]] __m128i load(const uint8_t* data) {
  return _mm_shuffle_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(data)), reversal());
}

[[AVDEC_WIDE_CLMUL]] __m256i load_two(const uint8_t* data) {
  return _mm256_shuffle_epi8(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(data)),
                             _mm256_broadcastsi128_si256(reversal()));
}

[[AVDEC_CLMUL]] __m128i fold(__m128i sum, __m128i by, __m128i next) {
  return _mm_clmulepi64_si128(sum, by, 0x00) ^ _mm_clmulepi64_si128(sum, by, 0x11) ^ next;
}

[[AVDEC_WIDE_CLMUL]] __m256i fold_two(__m256i sums, __m128i by, __m256i next) {
  const __m256i both = _mm256_broadcastsi128_si256(by);
  return _mm256_clmulepi64_epi128(sums, both, 0x00) ^ _mm256_clmulepi64_epi128(sums, both, 0x11) ^
         next;
}

[[AVDEC_CLMUL]] uint32_t finish(__m128i sum) {
  uint8_t bytes[16];
  _mm_storeu_si128(reinterpret_cast<__m128i*>(bytes), _mm_shuffle_epi8(sum, reversal()));
  return by_tables(bytes, {});
}

[[AVDEC_CLMUL]] uint32_t by_folding(ByteView front, ByteView rest) {
  constexpr size_t kSums = kOggCrcBlockBytes / 16;
  __m128i sums[kSums] = {};
  for (ByteView data : {front, rest}) {
    for (; !data.empty(); data = data.subspan(kOggCrcBlockBytes)) {
      for (size_t i = 0; i < kSums; ++i) {
        sums[i] = fold(sums[i], factors<kOggCrcBlockBytes>(), load(&data[16 * i]));
      }
    }
  }
  for (size_t i = 1; i < kSums; ++i) sums[0] = fold(sums[0], factors<16>(), sums[i]);
  return finish(sums[0]);
}

[[AVDEC_WIDE_CLMUL]] uint32_t by_wide_folding(ByteView front, ByteView rest) {
  constexpr size_t kSums = kOggCrcBlockBytes / 32;
  __m256i sums[kSums] = {};
  for (ByteView data : {front, rest}) {
    for (; !data.empty(); data = data.subspan(kOggCrcBlockBytes)) {
      for (size_t i = 0; i < kSums; ++i) {
        sums[i] = fold_two(sums[i], factors<kOggCrcBlockBytes>(), load_two(&data[32 * i]));
      }
    }
  }
  for (size_t i = 1; i < kSums; ++i) sums[0] = fold_two(sums[0], factors<32>(), sums[i]);
  return finish(
      fold(_mm256_castsi256_si128(sums[0]), factors<16>(), _mm256_extracti128_si256(sums[0], 1)));
}

#elif defined(__aarch64__) && defined(__linux__)

uint64_t reverse_bits(uint64_t value) {
  asm("rbit %0, %0" : "+r"(value));
  return value;
}

// The processor's CRC-32 has the same polynomial, but takes the bits of a byte in the other order.
uint32_t by_instruction(ByteView front, ByteView rest) {
  uint64_t reflected = 0;
  for (ByteView data : {front, rest}) {
    for (; !data.empty(); data = data.subspan(8)) {
      uint64_t word;
      std::memcpy(&word, data.data(), sizeof word);
      asm(".arch_extension crc\n\tcrc32x %w0, %w0, %1"
          : "+r"(reflected)
          : "r"(reverse_bits(__builtin_bswap64(word))));
    }
  }
  return static_cast<uint32_t>(reverse_bits(reflected) >> 32);
}

#endif

}  // namespace

std::vector<OggCrcRoutine> ogg_crc_routines() {
  std::vector<OggCrcRoutine> usable;
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("pclmul") && __builtin_cpu_supports("ssse3")) {
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("vpclmulqdq")) {
      usable.push_back(&by_wide_folding);
    }
    usable.push_back(&by_folding);
  }
#elif defined(__aarch64__) && defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_CRC32) usable.push_back(&by_instruction);
#endif
  usable.push_back(&by_tables);
  return usable;
}

// Chosen as the module loads: a fork could catch a function's static variable half made.
static const OggCrcRoutine kFastest = ogg_crc_routines().front();

bool has_right_ogg_crc(ByteView page) {
  constexpr size_t kCrcOffset = 22, kCrcBytes = 4, kCrcEnd = kCrcOffset + kCrcBytes;
  // The checksum's own place counts as zeros, and zeros in front of the page change nothing.
  uint8_t front[2 * kOggCrcBlockBytes] = {};
  const size_t front_bytes = kCrcEnd + (page.size() - kCrcEnd) % kOggCrcBlockBytes;
  uint8_t* start = std::end(front) - front_bytes;
  std::memcpy(start, page.data(), front_bytes);
  std::memset(start + kCrcOffset, 0, kCrcBytes);
  const size_t block_count = front_bytes > kOggCrcBlockBytes ? 2 : 1;
  return kFastest(ByteView(front).last(block_count * kOggCrcBlockBytes),
                  page.subspan(front_bytes)) == little_endian(&page[kCrcOffset], kCrcBytes);
}

}  // namespace avdec
