#include "demux/flac_header.h"

#include <algorithm>

#include "demux/id3.h"

namespace avdec {
namespace {

constexpr int kMostMetadataBlocks = 1024;
constexpr int kBlockHeaderBytes = 4;
constexpr int kStreamInfo = 0, kPadding = 1, kApplication = 2, kSeekTable = 3, kComments = 4;
constexpr int64_t kLongestPlainCommentsBytes = 16 * 1024;

bool are_plain_comments(Bytes comments) {
  // Names are in any letter case.
  for (uint8_t& byte : comments) byte &= ~0x20;
  const std::string_view text(reinterpret_cast<const char*>(comments.data()), comments.size());
  return text.find("CHANNEL_MASK") == text.npos && text.find("BLOCK_PICTURE") == text.npos;
}

bool is_plain_block(Input& input, int type, int64_t position, int64_t size) {
  if (type == kComments) {
    return size <= kLongestPlainCommentsBytes && are_plain_comments(input.read(position, size));
  }
  return type == kPadding || type == kApplication || type == kSeekTable;
}

}  // namespace

FlacStreamInfo parse_stream_info(ByteView block) {
  const uint64_t packed = big_endian(&block[10], 8);
  return {.longest_block = static_cast<int>(big_endian(&block[2], 2)),
          .largest_frame_bytes = static_cast<int>(big_endian(&block[7], 3)),
          .sample_rate = static_cast<int>(packed >> 44),
          .channels = static_cast<int>(packed >> 41 & 7) + 1,
          .bits = static_cast<int>(packed >> 36 & 31) + 1,
          .total_samples = static_cast<int64_t>(packed & ((uint64_t{1} << 36) - 1))};
}

std::optional<FlacLayout> read_flac_header(Input& input) {
  int64_t position = id3_bytes(input.read(0, kId3HeaderBytes));
  if (!has_text(input.read(position, 4), 0, "fLaC")) return std::nullopt;
  FlacLayout layout{{}, 0, position == 0};
  position += 4;
  for (int i = 0; i < kMostMetadataBlocks; ++i) {
    const Bytes block = input.read(position, kBlockHeaderBytes);
    if (block.size() < kBlockHeaderBytes) break;
    const int type = block[0] & 0x7f;
    const auto size = static_cast<int64_t>(big_endian(&block[1], 3));
    position += kBlockHeaderBytes;
    if (i == 0) {
      layout.stream_info = input.read(position, kStreamInfoBytes);
      if (type != kStreamInfo || size != kStreamInfoBytes || std::ssize(layout.stream_info) < size)
        break;
    } else {
      layout.is_plain = layout.is_plain && is_plain_block(input, type, position, size);
    }
    layout.frames_position = position += size;
    const bool is_last = block[0] & 0x80;
    if (is_last) return layout;
  }
  return std::nullopt;
}

}  // namespace avdec
