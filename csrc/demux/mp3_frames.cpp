#include "demux/mp3_frames.h"

namespace avdec {

std::optional<Mp3Frame> parse_mp3_frame(ByteView data) {
  static constexpr int kRates[] = {44100, 48000, 32000, 0};
  static constexpr int kKilobits[2][16] = {
      {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0},
      {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0}};
  if (data.size() < kMp3HeaderBytes || data[0] != 0xff || (data[1] & 0xe6) != 0xe2)
    return std::nullopt;
  const int version = data[1] >> 3 & 3;
  const bool is_mpeg1 = version == 3;
  const int rate = kRates[data[2] >> 2 & 3] >> (is_mpeg1 ? 0 : version == 2 ? 1 : 2);
  const int bit_rate = 1000 * kKilobits[is_mpeg1][data[2] >> 4];
  if (version == 1 || !rate || !bit_rate) return std::nullopt;
  const int length = is_mpeg1 ? 1152 : 576;
  return Mp3Frame{.sample_rate = rate,
                  .channels = data[3] >> 6 == 3 ? 1 : 2,
                  .length = length,
                  .bit_rate = bit_rate,
                  .bytes = length / 8 * bit_rate / rate + (data[2] >> 1 & 1),
                  .has_checksum = !(data[1] & 1)};
}

// mp_decode_layer3() refuses too many big values, and a switched window of the normal type.
bool has_valid_side_info(const Mp3Frame& frame, ByteView data) {
  constexpr int kMostBigValues = 288;
  const int start = kMp3HeaderBytes + 2 * frame.has_checksum;
  if (std::ssize(data) < start + frame.side_info_bytes()) return false;
  const auto bits_at = [&](int bit, int count) {
    return big_endian(&data[start + bit / 8], 2) >> (16 - bit % 8 - count) & ((1u << count) - 1);
  };
  const bool is_mpeg1 = frame.length == 1152;
  const int granules = frame.channels * (is_mpeg1 ? 2 : 1), granule_bits = is_mpeg1 ? 59 : 63;
  const int big_values_bit = 12, switching_bit = is_mpeg1 ? 33 : 38;
  for (int i = 1; i <= granules; ++i) {
    const int bit = 8 * frame.side_info_bytes() - i * granule_bits;
    if (bits_at(bit + big_values_bit, 9) > kMostBigValues ||
        bits_at(bit + switching_bit, 3) == 0b100) {
      return false;
    }
  }
  return true;
}

}  // namespace avdec
