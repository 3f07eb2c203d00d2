// The packets of one stream of sound, straight from a file's pages or blocks.
#pragma once

#include <optional>

#include "base/bytes.h"

namespace avdec {

constexpr int64_t kNoTicks = INT64_MIN;

struct WalkedPacket {
  ByteView data;  // never empty
  // When it begins, as stored: with the codec's delay. Only the first of a page or a lace has that.
  int64_t ticks = kNoTicks;
};

// Packets that follow each other. They last until the walk goes on.
struct PacketBatch {
  int64_t position = 0;      // a walk that resumes here gives the first packet that is not carried
  size_t carried_count = 0;  // 1 if the first packet began earlier; 0 in a walk's first batch
  std::span<const WalkedPacket> packets;
};

// What the last page or block says of the stream's end.
struct WalkEnd {
  int64_t end_ticks = kNoTicks;
  bool cuts_at_end_ticks = false;  // what is decoded beyond them is padding
  int64_t padding_nanoseconds = 0;
  int64_t lace_ticks = 0;  // how long the block's packets last together; 0 if it does not say
};

// Gives the packets that FFmpeg's demuxer would, and gives up where the file is damaged, joined, or
// so unusual that FFmpeg has to judge. Safe on any bytes.
class PacketWalk {
 public:
  virtual ~PacketWalk() = default;

  // Fills `batch` with at least one packet. False at the end, and where the walk gives up.
  virtual bool next(PacketBatch& batch) = 0;

  // After next() has returned false. Nothing if the walk gave up.
  virtual std::optional<WalkEnd> end() const = 0;
};

}  // namespace avdec
