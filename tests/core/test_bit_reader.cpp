// The quick ways of reading a header, against the plain ones.
#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "bitstream/bit_reader.h"
#include "bitstream/nal_units.h"
#include "packets.h"

namespace avdec {
namespace {

TEST_SUITE_BEGIN("bit reader");

Bytes random_bytes(std::mt19937& random, size_t count, int value_count) {
  Bytes data(count);
  for (uint8_t& byte : data) byte = random() % value_count;
  return data;
}

TEST_CASE("a field of any width is its bits in turn, up to and past the end") {
  std::mt19937 random(1);
  for (size_t size = 0; size < 16; ++size) {
    const Bytes data = random_bytes(random, size, 256);
    for (size_t offset = 0; offset < 8 * size + 10; ++offset) {
      for (int count = 0; count <= 32; ++count) {
        BitReader whole(data), single(data);
        whole.skip(offset);
        single.skip(offset);
        uint32_t expected = 0;
        for (int i = 0; i < count; ++i) expected = expected << 1 | single.flag();
        REQUIRE(whole.bits(count) == expected);
        REQUIRE(whole.failed() == single.failed());
      }
    }
  }
}

TEST_CASE("Golomb codes of every length are read at every offset, unless they are cut") {
  for (int offset = 0; offset < 8; ++offset) {
    for (int width = 1; width <= 32; ++width) {
      const auto value = static_cast<uint32_t>((uint64_t{1} << width) - 2);
      const Bytes data = BitWriter().bits(offset, 0).golomb(value).bytes();
      BitReader whole(data), cut(ByteView(data).first(data.size() - 1));
      whole.skip(offset);
      cut.skip(offset);
      CHECK((whole.golomb() == value && !whole.failed()));
      cut.golomb();
      CHECK(cut.failed());
    }
  }
  const Bytes too_long = BitWriter().bits(32, 0).bits(64, UINT64_MAX).bytes();
  BitReader reader(too_long);
  CHECK((reader.golomb() == 0 && reader.failed()));
}

TEST_CASE("a head is unescaped as a whole unit is") {
  std::mt19937 random(2);
  for (int round = 0; round < 20'000; ++round) {
    const Bytes escaped = random_bytes(random, random() % 64, 5);
    const size_t most_bytes = random() % 64;
    const Bytes whole = unescape(escaped);
    Bytes room;
    REQUIRE(
        std::ranges::equal(unescape_head(escaped, most_bytes, room), at_most(whole, most_bytes)));
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace avdec
