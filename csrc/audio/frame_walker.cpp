#include "audio/frame_walker.h"

#include <algorithm>

#include "demux/mp3_frames.h"

namespace avdec {
namespace {

constexpr int kHeaderBytes = 7;
constexpr int64_t kLargestFrameBytes = 8192;
constexpr int64_t kWalkWindowBytes = 16 * kLargestFrameBytes;
// The demuxer takes over this many sound frames before anything odd, so that it cuts the odd part
// as it would have done.
constexpr int kFramesLeftOver = 3;

// Sync word, version, layer and rate; for ADTS also profile and channels.
uint32_t format_bits_of(const uint8_t* header, bool is_adts) {
  return big_endian(header, 4) & (is_adts ? 0xfffefdc0 : 0xfffe0c00);
}

int adts_frame_bytes(const uint8_t* header) {
  const bool has_one_block = (header[6] & 3) == 0;
  return has_one_block ? big_endian(header + 3, 3) >> 5 & 0x1fff : 0;
}

int mp3_frame_bytes(const uint8_t* header) {
  const std::optional<Mp3Frame> frame = parse_mp3_frame({header, kMp3HeaderBytes});
  return frame ? frame->bytes : 0;
}

}  // namespace

std::unique_ptr<FrameWalker> FrameWalker::after(const AVPacket& last, Container& container,
                                                const StreamHeader& header, bool states_duration) {
  if ((container.format() != "mp3" && container.format() != "aac") || last.size < kHeaderBytes ||
      big_endian(last.data, 2) >> 5 != 0x7ff || last.pos < 0 || last.pts < 0 ||
      last.duration <= 0) {
    return nullptr;
  }
  // The demuxer marks the padding, which begins where the stated duration ends.
  const int64_t last_timestamp =
      states_duration ? header.duration_ticks - kFramesLeftOver * last.duration : INT64_MAX;
  return std::unique_ptr<FrameWalker>(new FrameWalker(last, container, header, last_timestamp));
}

FrameWalker::FrameWalker(const AVPacket& last, Container& container, const StreamHeader& header,
                         int64_t last_timestamp)
    : container_(container),
      stream_index_(header.stream_index),
      is_adts_(container.format() == "aac"),
      format_bits_(format_bits_of(last.data, is_adts_)),
      position_(last.pos + last.size),
      timestamp_(last.pts + last.duration),
      ticks_per_frame_(last.duration),
      last_timestamp_(last_timestamp) {}

bool FrameWalker::read(AVPacket& packet) {
  const int64_t window_end = window_position_ + std::ssize(window_);
  if (position_ + (kFramesLeftOver + 1) * kLargestFrameBytes > window_end &&
      window_end < container_.input().size() && position_ < container_.input().size()) {
    std::swap(window_, previous_window_);
    window_.resize(kWalkWindowBytes);
    window_.resize(container_.input().read_at(position_, window_));
    window_position_ = position_;
  }
  const size_t offset = position_ - window_position_;
  const int size = frame_bytes_at(offset);
  if (!size || timestamp_ > last_timestamp_) return false;
  for (size_t ahead = offset + size, i = 0; i < kFramesLeftOver; ++i) {
    const int bytes = frame_bytes_at(ahead);
    if (!bytes) return false;
    ahead += bytes;
  }
  if (packet.buf) ff::av_packet_unref(&packet);
  packet.data = &window_[offset];
  packet.size = size;
  packet.pos = position_;
  packet.pts = timestamp_;
  packet.duration = ticks_per_frame_;
  position_ += size;
  timestamp_ += ticks_per_frame_;
  return has_walked_ = true;
}

bool FrameWalker::hand_over(std::unique_ptr<Demuxer>& demuxer, AVPacket& packet) {
  if (!has_walked_) return demuxer->read(packet);
  ff::av_add_index_entry(&demuxer->stream(stream_index_), position_, timestamp_, 0, 0,
                         AVINDEX_KEYFRAME);
  if (demuxer->seek_to_timestamp(timestamp_) && demuxer->read(packet) && packet.pos == position_) {
    return true;
  }
  demuxer = container_.borrow_demuxer(stream_index_);
  while (demuxer->read(packet)) {
    if (packet.pos >= position_) return true;
  }
  return false;
}

int FrameWalker::frame_bytes_at(size_t offset) const {
  if (offset + kHeaderBytes > window_.size()) return 0;
  const uint8_t* header = &window_[offset];
  if (format_bits_of(header, is_adts_) != format_bits_) return 0;
  const int size = is_adts_ ? adts_frame_bytes(header) : mp3_frame_bytes(header);
  return size > kHeaderBytes && offset + size <= window_.size() ? size : 0;
}

}  // namespace avdec
