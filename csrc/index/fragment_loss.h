// The frames that depend on an MP4's bad fragments, which themselves have no packets.
#pragma once

#include "index/transport_loss.h"

namespace avdec {

std::vector<DamagedPacket> find_fragment_losses(std::span<const ByteRange> losses,
                                                std::span<const PacketRecord> packets,
                                                std::span<const PacketRole> roles);

}  // namespace avdec
