// What an MPEG-TS has lost on its way. Decoders overlook much of it, so the container is asked.
#pragma once

#include "index/clock.h"

namespace avdec {

struct PacketRole {
  bool is_start = false;
  bool is_reference = true;
};

// The packets that lack bytes, and those that follow a lost reference. `flagged` lists the packets
// that the demuxer marked as corrupt.
std::vector<DamagedPacket> find_transport_losses(Input& input,
                                                 std::span<const PacketRecord> packets,
                                                 std::span<const PacketTimes> times,
                                                 std::span<const PacketRole> roles,
                                                 std::span<const int32_t> flagged);

// Whether the last packet, which begins at that position, is seen to be whole.
bool ends_in_padding(Input& input, int64_t position);

}  // namespace avdec
