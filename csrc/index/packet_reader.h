// Reads the packets of an indexed video stream by their number.
#pragma once

#include <optional>

#include "index/video_index.h"

namespace avdec {

class PacketReader {
 public:
  // Of the index, only the tier, the packets and the damage are used. It outlives the reader.
  PacketReader(Container& container, int stream_index, const VideoIndex& index);

  // Throws IndexContradicted if the packet is not there.
  Owned<AVPacket> read(int32_t packet_index);

 private:
  // Null past the end of the file.
  Owned<AVPacket> read_in_place(const PacketRecord& record);

  Input& input_;
  const VideoIndex& index_;
  // From a packet's position to its bytes, while those are found to lie in the file as they are.
  std::optional<int> header_bytes_;
  PacketCursor cursor_;
};

}  // namespace avdec
