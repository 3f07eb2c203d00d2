#include "audio/flac_frames.h"

#include <algorithm>
#include <array>
#include <bit>

namespace avdec {
namespace {

// Sections 9.1.2 and 9.1.4. The last three codes of the rate are units for the bytes that follow.
constexpr int kRates[] = {0,      88'200, 176'400, 192'000, 8'000, 16'000, 22'050, 24'000,
                          32'000, 44'100, 48'000,  96'000,  1'000, 1,      10};
constexpr int kBits[] = {0, 8, 12, -1, 16, 20, 24, 32};

uint8_t crc8(ByteView data) {
  uint8_t crc = 0;
  for (const uint8_t byte : data) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc << 1 ^ (crc & 0x80 ? 0x07 : 0);
  }
  return crc;
}

}  // namespace

std::optional<FlacFrameHeader> parse_flac_frame_header(ByteView data) {
  if (data.size() < 2 || data[0] != 0xff || (data[1] & 0xfe) != 0xf8) return std::nullopt;
  std::array<uint8_t, kLongestFlacHeader> bytes{};
  std::copy_n(data.begin(), std::min(data.size(), bytes.size()), bytes.begin());
  const int length_code = bytes[2] >> 4, rate_code = bytes[2] & 15, channel_code = bytes[3] >> 4;
  if (length_code == 0 || rate_code == 15 || channel_code > 10 || bytes[3] & 1) return std::nullopt;

  // The number is coded like a UTF-8 character.
  const int ones = std::countl_one(bytes[4]);
  if (ones == 1 || ones == 8) return std::nullopt;
  int64_t number = bytes[4] & (0x7f >> ones);
  size_t at = 5;
  for (int i = 1; i < ones; ++i, ++at) {
    if (bytes[at] >> 6 != 2) return std::nullopt;
    number = number << 6 | (bytes[at] & 0x3f);
  }

  int length = length_code == 1 ? 192 : (length_code < 8 ? 144 : 1) << length_code;
  if (length_code == 6 || length_code == 7) {
    length = static_cast<int>(big_endian(&bytes[at], length_code - 5)) + 1;
    at += length_code - 5;
  }
  const int rate_bytes = rate_code < 12 ? 0 : rate_code == 12 ? 1 : 2;
  const auto rate = static_cast<uint32_t>(big_endian(&bytes[at], rate_bytes));
  at += rate_bytes;
  if (at >= data.size() || crc8({bytes.data(), at}) != bytes[at]) return std::nullopt;

  const uint32_t channels = channel_code < 8 ? channel_code : 1;
  return FlacFrameHeader{
      .number = number,
      .counts_samples = (bytes[1] & 1) != 0,
      .length = length,
      .format = rate << 12 | rate_code << 8 | channels << 4 | (bytes[3] & 15),
      .sample_rate = kRates[rate_code] * (rate_bytes ? static_cast<int>(rate) : 1),
      .bits = kBits[bytes[3] >> 1 & 7],
      .channel_code = channel_code,
      .bytes = static_cast<int>(at) + 1};
}

bool is_described_by(const FlacFrameHeader& frame, const FlacStreamInfo& stream) {
  return (frame.channel_code < 8 ? frame.channel_code + 1 : 2) == stream.channels &&
         (frame.sample_rate == 0 || frame.sample_rate == stream.sample_rate) &&
         (frame.bits == 0 || frame.bits == stream.bits) && frame.length <= stream.longest_block;
}

std::vector<int64_t> find_flac_streams(Input& input) {
  constexpr size_t kWindowBytes = 1 << 20, kSignatureBytes = 8;
  std::vector<int64_t> positions;
  for (int64_t position = 0; position < input.size(); position += kWindowBytes) {
    const Bytes window = input.read(position, kWindowBytes + kSignatureBytes);
    for (size_t at = 0; at < kWindowBytes && at + kSignatureBytes <= window.size(); ++at) {
      // The marker, then the header of a STREAMINFO block, which may be the last block.
      if (has_text(window, at, "fLaC") &&
          (big_endian(&window[at + 4], 4) & 0x7fffffff) == kStreamInfoBytes) {
        input.limits().check_index_entries(std::ssize(positions) + 1);
        positions.push_back(position + static_cast<int64_t>(at));
      }
    }
  }
  return positions;
}

// RFC 9639, sections 8.2 and 9.1.4.
Bytes stream_info_for(const FlacFrameHeader& frame, ByteView stream_info) {
  Bytes info(stream_info.begin(), stream_info.end());
  if (info.size() != kStreamInfoBytes) return info;
  if (frame.length > static_cast<int>(big_endian(&info[2], 2))) {
    info[2] = info[3] = 0xff;
  }
  if (const int bits = frame.bits; bits > 0) {
    info[12] = (info[12] & 0xfe) | (bits - 1) >> 4;
    info[13] = (info[13] & 0x0f) | ((bits - 1) & 15) << 4;
  }
  return info;
}

}  // namespace avdec
