// Random access to the packets of one stream, by their number in decode order.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "demux/container.h"

namespace avdec {

// Enough about a packet to find it again and to recognise it.
struct PacketRecord {
  int64_t position;   // in bytes; -1 where the demuxer gives none
  int64_t timestamp;  // pts, else dts, else AV_NOPTS_VALUE
  int32_t size;
  uint32_t checksum;

  bool operator==(const PacketRecord&) const = default;
};

// The checksum covers this much of each end.
constexpr size_t kChecksumEdgeBytes = 128;

PacketRecord record_of(const AVPacket& packet);

// Where consecutive packets lie. Short gaps between them, such as another stream's, are included.
std::vector<ByteRange> byte_ranges_of(std::span<const PacketRecord> records);

class PacketCursor {
 public:
  // `records` lists the stream's packets from the first, and outlives the cursor. A `demuxer` that
  // has been used on the stream, wherever it stands, spares opening another.
  PacketCursor(Container& container, int stream_index, std::span<const PacketRecord> records,
               std::unique_ptr<Demuxer> demuxer = nullptr);

  // A seek is never believed: the landing is identified, earlier ones are tried, and reading from
  // the start is the last resort. Returns false if even then the packet differs from its record.
  // The cursor stays usable after a throw.
  [[nodiscard]] bool read(int64_t packet_index, AVPacket& packet);

 private:
  bool find(int64_t packet_index, AVPacket& packet);
  bool read_forward(int64_t packet_index, AVPacket& packet);
  bool land_at_or_before(int64_t packet_index, int64_t aim_index, AVPacket& packet);
  std::optional<int64_t> identify(const AVPacket& packet);
  std::span<const PacketRecord> records_that_may_lie_at(int64_t position);

  Container& container_;
  int stream_index_;
  std::span<const PacketRecord> records_;
  std::unique_ptr<Demuxer> demuxer_;
  int64_t next_index_;
  std::optional<bool> has_rising_positions_;  // found out at the first seek
};

}  // namespace avdec
