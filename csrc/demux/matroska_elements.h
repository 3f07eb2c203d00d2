// The elements of a Matroska or WebM file that lead to its packets (RFC 9559). Safe on any bytes.
#pragma once

#include <map>
#include <string>

#include "demux/ebml.h"
#include "io/read_window.h"

namespace avdec::matroska {

constexpr uint8_t kSimpleBlock = 0xa3;
constexpr int kTimeAndFlagsBytes = 3;  // of a block, after its track's number
constexpr int kLacingFlags = 6;
constexpr uint64_t kLongestTicks = uint64_t{1} << 52;  // FFmpeg passes them through a double

struct Track {
  uint64_t type = 0;
  std::string codec;
  uint64_t frame_nanoseconds = 0;
  uint64_t delay_nanoseconds = 0;
  bool is_as_stored = true;  // its blocks are not compressed or encrypted, nor their times scaled
};

struct Head {
  uint64_t tick_nanoseconds = 1'000'000;
  std::map<uint64_t, Track> tracks;  // by number
  bool is_live = false;              // so a cluster need not state its size
  int64_t end = 0;                   // where the first cluster begins
};

// Nothing unless the file is one whole segment with a sound head.
std::optional<Head> read_head(ReadWindow& window);

struct Block {
  int64_t element_position;  // of its group, if it has one
  int64_t position;          // of its content, which is what FFmpeg gives its packets
  int64_t payload_position;
  int64_t end;
  uint64_t track;
  int64_t ticks;  // negative where FFmpeg gives it no time
  int flags;
  uint64_t duration_ticks = 0;
  int64_t padding_nanoseconds = 0;
  bool has_additions = false;
};

// Goes through the blocks of all tracks.
class BlockCursor {
 public:
  BlockCursor(ReadWindow& window, const Head& head)
      : window_(window), position_(head.end), is_live_(head.is_live) {}

  // From a block's `element_position`. Times are wrong until the next cluster.
  BlockCursor(ReadWindow& window, int64_t position)
      : window_(window),
        position_(position),
        is_live_(true),
        cluster_end_(window.input().size()),
        is_cluster_open_(true),
        cluster_ticks_(0) {}

  // Nothing at the end, and where the file is damaged or so unusual that FFmpeg has to judge.
  std::optional<Block> next();
  bool is_at_end() const { return position_ == window_.input().size(); }

  // For a caller that reads on by itself, as far as the end of the last block's cluster.
  int64_t cluster_end() const { return cluster_end_; }
  int64_t cluster_ticks() const { return cluster_ticks_; }
  int64_t position() const { return position_; }
  void skip(int64_t bytes) { position_ += bytes; }

 private:
  bool pass(const ebml::Element& element, bool is_in_cluster);
  std::optional<Block> read_block(const ebml::Element& element);
  std::optional<Block> read_group(const ebml::Element& group);

  ReadWindow& window_;
  int64_t position_;
  bool is_live_;
  int64_t cluster_end_ = 0;
  bool is_cluster_open_ = false;
  int64_t cluster_ticks_ = -1;  // until the cluster states them
};

}  // namespace avdec::matroska
