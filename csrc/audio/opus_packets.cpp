#include "audio/opus_packets.h"

#include <algorithm>

namespace avdec {
namespace {

struct Framing {
  size_t bytes;
  size_t largest_frame_bytes;
};

// Of the stream at the start of `data`. Only one that `is_delimited` states the size of its last
// frames; otherwise they share what is left. Nothing if the sizes do not fit `data`.
std::optional<Framing> framing_of(ByteView data, bool is_delimited) {
  size_t at = 1;
  const auto next = [&]() -> size_t { return at++ < data.size() ? data[at - 1] : 0; };
  const int code = data[0] & 3;
  size_t frame_count = code == 0 ? 1 : 2, content_bytes = 0, largest = 0;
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
  if (frame_count == 0) return std::nullopt;
  const auto add_frames = [&](size_t count, size_t bytes) {
    content_bytes += count * bytes;
    largest = std::max(largest, bytes);
  };
  const auto stated_bytes = [&] {
    const size_t first = next();
    return first < 252 ? first : first + 4 * next();
  };
  const size_t last_count = has_equal_frames ? frame_count : 1;
  for (size_t i = last_count; i < frame_count; ++i) add_frames(1, stated_bytes());
  if (is_delimited) add_frames(last_count, stated_bytes());
  if (at + content_bytes > data.size()) return std::nullopt;
  if (!is_delimited) add_frames(last_count, (data.size() - at - content_bytes) / last_count);
  return Framing{at + content_bytes, largest};
}

// The bytes of the stream at the start of `data`, if another one follows it.
std::optional<size_t> delimited_bytes(ByteView data) {
  const std::optional<Framing> framing = framing_of(data, true);
  return framing && framing->bytes < data.size() ? std::optional(framing->bytes) : std::nullopt;
}

}  // namespace

std::optional<int> opus_packet_length(ByteView packet) {
  const int code = packet[0] & 3;
  if (code == 3 && packet.size() < 2) return std::nullopt;
  const int length = opus_frame_length(packet[0]) * (code == 0 ? 1 : code < 3 ? 2 : packet[1] & 63);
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

int OpusStreams::length_of_any(ByteView packet, bool is_delimited) {
  const std::optional<Framing> framing = framing_of(packet, is_delimited);
  const bool is_sound = framing && framing->largest_frame_bytes <= kLargestOpusFrameBytes &&
                        (framing->bytes < packet.size()) == is_delimited;
  return is_sound ? opus_packet_length(packet).value_or(0) : 0;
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
