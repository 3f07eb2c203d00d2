#include "demux/packet_cursor.h"

#include <algorithm>

#include "base/hash.h"

namespace avdec {
namespace {

// Within this many bytes, reading on is cheaper than seeking.
constexpr int64_t kShortJumpBytes = 32 * 1024;
// A parser may cut the first packets after a seek differently, and some have no position.
constexpr int kMostStrangers = 64;
constexpr int64_t kBackOffPackets[] = {0, 1, 4, 32, 256, 2048};

bool same_content(const PacketRecord& a, const PacketRecord& b) {
  return a.size == b.size && a.checksum == b.checksum;
}

// Formats that find their way from any packet's byte position, and whose timestamps may be
// missing or run backwards.
bool seeks_by_byte(Demuxer& demuxer) {
  const int flags = demuxer.context().iformat->flags;
  const std::string_view format = demuxer.format();
  return !(flags & AVFMT_NO_BYTE_SEEK) && (format == "mpegts" || format == "mpeg" ||
                                           format == "flv" || (flags & AVFMT_NOTIMESTAMPS));
}

}  // namespace

PacketRecord record_of(const AVPacket& packet) {
  const ByteView data = payload(packet);
  const size_t edge = std::min(data.size(), kChecksumEdgeBytes);
  Hash hash;
  hash.add(data.first(edge));
  hash.add(data.last(edge));
  return {packet.pos, packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts, packet.size,
          static_cast<uint32_t>(hash.value())};
}

std::vector<ByteRange> byte_ranges_of(std::span<const PacketRecord> records) {
  constexpr int64_t kLongestGapBytes = 64 << 10;
  constexpr int64_t kFramingBytes = 16;  // which some containers put between position and payload
  std::vector<ByteRange> ranges;
  for (const PacketRecord& record : records) {
    if (record.position < 0 || record.position > INT64_MAX / 2) continue;
    const int64_t end = record.position + kFramingBytes + record.size;
    if (ranges.empty() || record.position < ranges.back().start ||
        record.position > ranges.back().end + kLongestGapBytes) {
      ranges.push_back({record.position, end});
    }
    ranges.back().end = std::max(ranges.back().end, end);
  }
  return ranges;
}

PacketCursor::PacketCursor(Container& container, int stream_index,
                           std::span<const PacketRecord> records, std::unique_ptr<Demuxer> demuxer)
    : container_(container),
      stream_index_(stream_index),
      records_(records),
      demuxer_(std::move(demuxer)),
      next_index_(std::ssize(records)) {}

bool PacketCursor::read(int64_t packet_index, AVPacket& packet) {
  try {
    return find(packet_index, packet);
  } catch (...) {
    demuxer_.reset();
    throw;
  }
}

bool PacketCursor::find(int64_t packet_index, AVPacket& packet) {
  if (!demuxer_) {
    demuxer_ = container_.borrow_demuxer(stream_index_);
    next_index_ = 0;
  }
  if (packet_index >= next_index_) {
    const int64_t from = records_[next_index_].position;
    const int64_t to = records_[packet_index].position;
    const bool is_near = from >= 0 && to >= from ? to - from < kShortJumpBytes
                                                 : packet_index - next_index_ < kMostStrangers;
    if (is_near && read_forward(packet_index, packet)) return true;
  }
  for (const int64_t distance : kBackOffPackets) {
    const int64_t aim_index = std::max<int64_t>(0, packet_index - distance);
    if (land_at_or_before(packet_index, aim_index, packet) &&
        (next_index_ > packet_index || read_forward(packet_index, packet))) {
      return true;
    }
    if (aim_index == 0) break;
  }
  demuxer_ = container_.borrow_demuxer(stream_index_);
  next_index_ = 0;
  if (read_forward(packet_index, packet)) return true;
  demuxer_.reset();
  return false;
}

bool PacketCursor::read_forward(int64_t packet_index, AVPacket& packet) {
  while (next_index_ <= packet_index) {
    if (!demuxer_->read(packet) || !same_content(record_of(packet), records_[next_index_++])) {
      return false;
    }
  }
  return true;
}

// On success `packet` holds the packet before next_index_.
bool PacketCursor::land_at_or_before(int64_t packet_index, int64_t aim_index, AVPacket& packet) {
  const bool by_byte = seeks_by_byte(*demuxer_);
  while (aim_index > 0 && records_[aim_index].position < 0) --aim_index;
  const PacketRecord& aim = records_[aim_index];
  const bool moved = by_byte ? aim.position >= 0 && demuxer_->seek_to_byte(aim.position)
                             : aim.timestamp != AV_NOPTS_VALUE &&
                                   demuxer_->seek_to_timestamp(aim.timestamp, aim.position);
  for (int i = 0; moved && i < kMostStrangers && demuxer_->read(packet); ++i) {
    if (const std::optional<int64_t> found = identify(packet)) {
      next_index_ = *found + 1;
      return *found <= packet_index;
    }
  }
  return false;
}

std::span<const PacketRecord> PacketCursor::records_that_may_lie_at(int64_t position) {
  if (!has_rising_positions_) {
    has_rising_positions_ = std::ranges::is_sorted(records_, {}, &PacketRecord::position);
  }
  if (!*has_rising_positions_) return records_;
  return std::ranges::equal_range(records_, position, {}, &PacketRecord::position);
}

std::optional<int64_t> PacketCursor::identify(const AVPacket& packet) {
  if (packet.pos < 0) return std::nullopt;
  const PacketRecord seen = record_of(packet);
  // Packets of one page or lace share a position, and silence repeats its content. Only then does
  // the timestamp decide, because demuxers guess some timestamps differently after a seek.
  int matches = 0, timed_matches = 0;
  int64_t match = 0, timed_match = 0;
  for (const PacketRecord& record : records_that_may_lie_at(seen.position)) {
    if (record.position != seen.position || !same_content(record, seen)) continue;
    const int64_t i = &record - records_.data();
    ++matches;
    match = i;
    if (record.timestamp == seen.timestamp) {
      ++timed_matches;
      timed_match = i;
    }
  }
  if (matches == 1) return match;
  if (timed_matches == 1) return timed_match;
  return std::nullopt;
}

}  // namespace avdec
