// Reads of each large packet only what a scan looks at.
#pragma once

#include "bitstream/classifier.h"
#include "io/read_window.h"

namespace avdec {

class PacketSkimmer {
 public:
  enum class Coverage { kEveryPacket, kSomePackets };

  explicit PacketSkimmer(ReadWindow& window, Coverage coverage = Coverage::kEveryPacket)
      : window_(window), coverage_(coverage) {}

  // A view of the packet's size, in which the bytes are right that the classifier inspects, and
  // `edge_bytes` at each end. It lasts until the window is used again.
  ByteView skim(int64_t position, size_t size, const Classifier& classifier, size_t edge_bytes);

  // Makes all of the last view right.
  void read_rest();

 private:
  void load(ByteView part);
  void keep_disk_ahead();

  ReadWindow& window_;
  Coverage coverage_;
  Bytes buffer_;
  ByteView packet_;  // in the buffer; empty if the last was small
  int64_t position_ = 0;
  size_t loaded_head_bytes_ = 0;
  int64_t prefetched_end_ = 0;
};

}  // namespace avdec
