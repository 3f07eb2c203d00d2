#include "index/fragment_loss.h"

namespace avdec {

std::vector<DamagedPacket> find_fragment_losses(std::span<const ByteRange> losses,
                                                std::span<const PacketRecord> packets,
                                                std::span<const PacketRole> roles) {
  std::vector<DamagedPacket> damage;
  for (int32_t i = 0; i < std::ssize(packets) && !losses.empty(); ++i) {
    if (packets[i].position < losses[0].end) continue;
    while (!losses.empty() && losses[0].end <= packets[i].position) losses = losses.subspan(1);
    if (i == 0) continue;  // the stream just begins there
    if (!roles[i].is_start) {
      damage.push_back({i, true});
      continue;
    }
    // The pictures that are shown before a keyframe may lean on the GOP before it.
    for (int32_t next = i + 1;
         next < std::ssize(packets) && packets[next].timestamp < packets[i].timestamp; ++next) {
      damage.push_back({next, false});
    }
  }
  return damage;
}

}  // namespace avdec
