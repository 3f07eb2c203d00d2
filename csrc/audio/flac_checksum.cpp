#include "audio/flac_checksum.h"

#include <array>
#include <bit>
#include <cstring>

// A frame passes if x^16 + x^15 + x^2 + 1 divides it. That is (x + 1)(x^15 + x + 1). The first
// factor asks for an even number of ones. The second divides y^15 + y + 1 where y is x^64 or x^8,
// so whole words can be reduced by it with XOR alone, then bytes, and bits last.

namespace avdec {
namespace {

constexpr size_t kDegree = 15;

template <typename Word>
using Remainder = std::array<Word, kDegree>;  // the highest power first

// Multiplies by y^15, which is y + 1, and adds the next 15 words.
template <typename Word>
void append(Remainder<Word>& remainder, const uint8_t* words) {
  const Word highest = remainder[0];
#pragma GCC unroll 15
  for (size_t i = 0; i < kDegree; ++i) {
    Word word;
    std::memcpy(&word, words + i * sizeof(Word), sizeof(Word));
    remainder[i] ^= word ^ (i + 1 < kDegree ? remainder[i + 1] : highest);
  }
  remainder[kDegree - 2] ^= highest;
}

// Zeros behind the data do not change whether it is divisible.
template <typename Word>
Remainder<Word> reduced(ByteView data) {
  Remainder<Word> remainder{};
  for (; data.size() >= sizeof(remainder); data = data.subspan(sizeof(remainder))) {
    append(remainder, data.data());
  }
  std::array<uint8_t, sizeof(remainder)> last{};
  std::copy(data.begin(), data.end(), last.begin());
  append(remainder, last.data());
  return remainder;
}

bool has_even_ones(ByteView data) {
  uint64_t sum = 0;
  size_t at = 0;
  for (uint64_t word; at + sizeof(word) <= data.size(); at += sizeof(word)) {
    std::memcpy(&word, &data[at], sizeof(word));
    sum ^= word;
  }
  for (; at < data.size(); ++at) sum ^= data[at];
  return std::popcount(sum) % 2 == 0;
}

}  // namespace

bool passes_flac_checksum(ByteView frame) {
  const auto words = std::bit_cast<std::array<uint8_t, 8 * kDegree>>(reduced<uint64_t>(frame));
  uint32_t bits = 0;
  for (const uint8_t byte : reduced<uint8_t>(words)) {
    bits = bits << 8 | byte;
    const uint32_t high = bits >> kDegree;
    bits ^= high << kDegree ^ high << 1 ^ high;
  }
  return bits == 0 && has_even_ones(frame);
}

}  // namespace avdec
