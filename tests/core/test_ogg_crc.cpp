// Each way of computing Ogg's checksum against its definition.
#include <doctest/doctest.h>

#include <random>

#include "demux/ogg_crc.h"

namespace avdec {
namespace {

uint32_t bit_by_bit(ByteView data) {
  uint32_t crc = 0;
  for (const uint8_t byte : data) {
    crc ^= uint32_t{byte} << 24;
    for (int i = 0; i < 8; ++i) crc = crc << 1 ^ (crc >> 31 ? 0x04c11db7 : 0);
  }
  return crc;
}

Bytes noise(size_t size) {
  std::minstd_rand random(size + 1);
  Bytes data(size);
  for (uint8_t& byte : data) byte = static_cast<uint8_t>(random() >> 8);
  return data;
}

TEST_SUITE("Ogg checksum") {
  TEST_CASE("every routine follows the definition") {
    for (size_t block_count = 1; block_count < 6; ++block_count) {
      const Bytes data = noise(block_count * kOggCrcBlockBytes);
      for (size_t cut = 0; cut <= data.size(); cut += kOggCrcBlockBytes) {
        for (const OggCrcRoutine routine : ogg_crc_routines()) {
          CHECK(routine(ByteView(data).first(cut), ByteView(data).subspan(cut)) ==
                bit_by_bit(data));
        }
      }
    }
  }

  TEST_CASE("a page of any size passes until a bit changes") {
    for (size_t size = 27; size < 500; ++size) {
      Bytes page = noise(size);
      for (int i = 0; i < 4; ++i) page[22 + i] = 0;
      const uint32_t crc = bit_by_bit(page);
      for (int i = 0; i < 4; ++i) page[22 + i] = static_cast<uint8_t>(crc >> 8 * i);
      CHECK(has_right_ogg_crc(page));
      page[size * size % 499 % size] ^= 1 << size % 8;
      CHECK_FALSE(has_right_ogg_crc(page));
    }
  }
}

}  // namespace
}  // namespace avdec
