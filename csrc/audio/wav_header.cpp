#include "audio/wav_header.h"

#include <algorithm>

namespace avdec {
namespace {

constexpr int kChunkHeaderBytes = 8;
// Reaches the last field that is read: the data size in `ds64`.
constexpr int kChunkStartBytes = kChunkHeaderBytes + 16;
constexpr int kMostChunks = 256;

}  // namespace

std::optional<WavLayout> read_wav_header(Input& input) {
  const Bytes riff = input.read(0, 12);
  const bool is_rf64 = has_text(riff, 0, "RF64") || has_text(riff, 0, "BW64");
  if (!(is_rf64 || has_text(riff, 0, "RIFF")) || !has_text(riff, 8, "WAVE")) return std::nullopt;

  std::optional<WavLayout> layout;
  int block_bytes = 0;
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
      if (block_bytes) return std::nullopt;
      block_bytes = static_cast<int>(little_endian(&chunk[kChunkHeaderBytes + 12], 2));
    } else if (has_text(chunk, 0, "data")) {
      if (layout || !block_bytes) return std::nullopt;
      if (is_rf64) size = large_data_bytes;
      if (size == 0 || (size == UINT32_MAX && !is_rf64)) size = rest;
      layout = {position, static_cast<int64_t>(std::min(size, rest)), block_bytes};
    }
    if (size >= rest) return layout;
    position += static_cast<int64_t>(size + size % 2);
  }
  return std::nullopt;
}

}  // namespace avdec
