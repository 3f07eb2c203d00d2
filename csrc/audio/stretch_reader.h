// Fetches the packets of a walked stream, by walking one of its stretches again.
#pragma once

#include <bit>

#include "audio/audio_index.h"
#include "demux/packet_walk.h"
#include "io/read_window.h"

namespace avdec {

// Looks only at the bytes that a walk has touched anyway. Stored indexes hold its values.
class StretchChecksum {
 public:
  void add(ByteView packet) {
    sum_ = std::rotl(sum_, 7) + static_cast<uint32_t>(packet.size() << 8) + packet.back();
  }
  uint32_t value() const { return sum_; }

 private:
  uint32_t sum_ = 0;
};

// After read() has thrown, the reader is of no further use.
class StretchReader {
 public:
  // `format` is FFmpeg's name for the container's.
  StretchReader(Input& input, std::string_view format, const AudioIndex& index)
      : window_(input), is_ogg_(format == "ogg"), index_(index) {}

  // Lasts until the next call. Nothing if the file does not hold what the index says.
  std::optional<ByteView> read(int64_t packet_index);

 private:
  bool load(const PacketStretch& stretch, int64_t packet_count);

  ReadWindow window_;
  bool is_ogg_;
  const AudioIndex& index_;
  int64_t first_packet_ = 0;
  Bytes content_;
  std::vector<size_t> ends_;  // of each packet, within the content
};

}  // namespace avdec
