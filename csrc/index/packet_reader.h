// Reads the packets of an indexed video stream by their number.
#pragma once

#include <optional>

#include "index/video_index.h"

namespace avdec {

class PacketReader {
 public:
  // Of the index, only the tier and the packets are used. It outlives the reader.
  PacketReader(Container& container, int stream_index, const VideoIndex& index);

  // Throws IndexContradicted if the packet is not there.
  Owned<AVPacket> read(int32_t packet_index);

 private:
  Input& input_;
  const VideoIndex& index_;
  std::optional<PacketCursor> cursor_;  // a table's samples are read without a demuxer
};

}  // namespace avdec
