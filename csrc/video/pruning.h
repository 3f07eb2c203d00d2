// Leaves out the pictures that no wanted frame depends on.
#pragma once

#include <span>

#include "bitstream/classifier.h"
#include "ffmpeg/handles.h"

namespace avdec {

struct InspectedPacket {
  int32_t packet_index;
  Owned<AVPacket> packet;
  PacketFacts facts;
  bool is_wanted;  // its shown frame is
  bool shows_frame;
  bool is_needed = true;
};

// Walks consecutive packets backwards, keeping each picture that fills a slot which a kept one
// reads. `needed_later` are the slots that must be right after the last packet. A packet that is
// needed in part loses the rest of its bytes.
void prune(std::span<InspectedPacket> packets, Slots needed_later);

}  // namespace avdec
