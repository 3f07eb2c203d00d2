// A fast checksum against accidents, not adversaries. Stored indexes hold its values: keep them.
#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "base/bytes.h"

namespace avdec {

class Hash {
 public:
  void add(uint64_t value) { mix(lanes_[0], value); }

  void add(ByteView data) {
    add(data.size());
    std::array<uint64_t, 4> words;
    for (; data.size() >= sizeof words; data = data.subspan(sizeof words)) {
      std::memcpy(words.data(), data.data(), sizeof words);
      for (size_t i = 0; i < words.size(); ++i) mix(lanes_[i], words[i]);
    }
    for (const uint8_t byte : data) add(byte);
  }

  uint64_t value() const {
    uint64_t result = 0;
    for (const uint64_t lane : lanes_) mix(result, lane);
    return result;
  }

 private:
  static void mix(uint64_t& lane, uint64_t word) {
    lane = std::rotl((lane ^ word) * 0x9e3779b97f4a7c15, 29);
  }

  std::array<uint64_t, 4> lanes_{1, 2, 3, 4};
};

}  // namespace avdec
