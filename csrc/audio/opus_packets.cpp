#include "audio/opus_packets.h"

namespace avdec {
namespace {

// The bytes of the stream at the start of `data`, if another one follows it.
std::optional<size_t> delimited_bytes(ByteView data) {
  size_t at = 1;
  const auto next = [&]() -> size_t { return at++ < data.size() ? data[at - 1] : 0; };
  const auto frame_bytes = [&] {
    const size_t first = next();
    return first < 252 ? first : first + 4 * next();
  };
  const int code = data[0] & 3;
  size_t frame_count = code == 0 ? 1 : 2, content_bytes = 0;
  bool has_equal_frames = code != 2;
  if (code == 3) {
    const size_t flags = next();
    frame_count = flags & 63;
    has_equal_frames = !(flags & 0x80);
    for (bool has_padding = flags & 0x40; has_padding;) {
      const size_t padding = next();
      has_padding = padding == 255;
      content_bytes += padding - has_padding;
    }
  }
  if (has_equal_frames) content_bytes += frame_count * frame_bytes();
  for (size_t i = 0; !has_equal_frames && i < frame_count; ++i) content_bytes += frame_bytes();
  if (at + content_bytes >= data.size()) return std::nullopt;
  return at + content_bytes;
}

}  // namespace

std::optional<int> opus_packet_length(ByteView packet) {
  const int config = packet[0] >> 3, code = packet[0] & 3;
  if (code == 3 && packet.size() < 2) return std::nullopt;
  constexpr int kSilkLengths[] = {480, 960, 1920, 2880};
  const int frame_length = config < 12   ? kSilkLengths[config & 3]
                           : config < 16 ? 480 << (config & 1)
                                         : 120 << (config & 3);
  const int length = frame_length * (code == 0 ? 1 : code < 3 ? 2 : packet[1] & 63);
  constexpr int kLongestPacket = 5760;
  if (length == 0 || length > kLongestPacket) return std::nullopt;
  return length;
}

OpusStreams::OpusStreams(ByteView header) {
  const bool has_mapping = header.size() >= 21 && header[18] != 0;
  if (!has_mapping || header[19] == 0) return;
  stream_count_ = header[19];
  stereo_count_ = header[20];
}

std::optional<ByteView> OpusStreams::sign_of_more(ByteView packet) const {
  constexpr int kStereoFlag = 4;
  const std::optional<int> length = opus_packet_length(packet);
  size_t at = 0;
  for (int stream = 0; length && stream < stream_count_; ++stream) {
    if (stream_count_ > 1 && stream >= stereo_count_ && packet[at] & kStereoFlag) return packet;
    const std::optional<size_t> bytes = delimited_bytes(packet.subspan(at));
    if (!bytes || opus_packet_length(packet.subspan(at += *bytes)) != length) return std::nullopt;
  }
  if (!length) return std::nullopt;
  // Only a stream of digital silence ends so, and it tells nothing of the streams after it.
  const bool is_silent = at >= 2 && big_endian(&packet[at - 2], 2) == 0xfffe;
  return is_silent ? packet : packet.first(at + 1);
}

}  // namespace avdec
