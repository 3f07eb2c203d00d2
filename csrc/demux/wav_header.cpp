#include "demux/wav_header.h"

#include <algorithm>

namespace avdec {
namespace {

constexpr int kChunkHeaderBytes = 8;
// Reaches the last field that is read: the data size in `ds64`.
constexpr int kChunkStartBytes = kChunkHeaderBytes + 16;
constexpr int kMostChunks = 256;
constexpr uint64_t kDtsSyncWords[] = {0x7ffe8001, 0xfe7f0180, 0x1fffe800, 0xff1f00e8};
constexpr std::string_view kSpdifSyncWords = "\x72\xf8\x1f\x4e";
constexpr size_t kLongestSpdifBurstBytes = 24576;

WavFormat parse_format(const uint8_t* chunk) {
  const auto half = [&](int offset) { return static_cast<int>(little_endian(chunk + offset, 2)); };
  return {half(0), half(2), static_cast<int64_t>(little_endian(chunk + 4, 4)), half(12), half(14)};
}

}  // namespace

std::optional<WavLayout> read_wav_header(Input& input) {
  const Bytes riff = input.read(0, 12);
  const bool is_rf64 = has_text(riff, 0, "RF64") || has_text(riff, 0, "BW64");
  if (!(is_rf64 || has_text(riff, 0, "RIFF")) || !has_text(riff, 8, "WAVE")) return std::nullopt;

  std::optional<WavLayout> layout;
  WavFormat format;
  bool has_id3_tag = false;
  uint64_t large_data_bytes = 0;
  int64_t position = std::ssize(riff);
  for (int i = 0; i < kMostChunks; ++i) {
    const Bytes chunk = input.read(position, kChunkStartBytes);
    if (chunk.size() < kChunkHeaderBytes) return layout;
    position += kChunkHeaderBytes;
    const uint64_t rest = input.size() - position;
    uint64_t size = little_endian(&chunk[4], 4);
    if (has_text(chunk, 0, "ds64") && chunk.size() == kChunkStartBytes) {
      large_data_bytes = little_endian(&chunk[kChunkHeaderBytes + 8], 8);
    } else if (has_text(chunk, 0, "fmt ") && chunk.size() == kChunkStartBytes) {
      if (format.block_bytes) return std::nullopt;
      format = parse_format(&chunk[kChunkHeaderBytes]);
    } else if (has_text(chunk, 0, "id3 ") || has_text(chunk, 0, "ID3 ")) {
      has_id3_tag = true;
    } else if (has_text(chunk, 0, "data")) {
      if (layout || !format.block_bytes) return std::nullopt;
      if (is_rf64) size = large_data_bytes;
      if (size == 0 || (size == UINT32_MAX && !is_rf64)) size = rest;
      layout = {position, static_cast<int64_t>(std::min(size, rest)), format};
    }
    if (layout) layout->has_id3_tag = has_id3_tag;
    if (size >= rest) return layout;
    position += static_cast<int64_t>(size + size % 2);
  }
  return std::nullopt;
}

bool may_be_compressed(Input& input, const WavLayout& layout) {
  const bool fits_spdif = layout.format.channels == 2 && layout.format.sample_bits == 16;
  const Bytes head = input.read(layout.data_position, fits_spdif ? kLongestSpdifBurstBytes : 4);
  const std::string_view text(reinterpret_cast<const char*>(head.data()), head.size());
  return (head.size() >= 4 && std::ranges::count(kDtsSyncWords, big_endian(head.data(), 4))) ||
         text.find(kSpdifSyncWords) != std::string_view::npos;
}

}  // namespace avdec
