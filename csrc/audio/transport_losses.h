// Finds where a transport stream has lost part of its sound (ISO/IEC 13818-1, 2.4.3).
#pragma once

#include "audio/audio_index.h"
#include "audio/stamps.h"

namespace avdec {

// The packets before a break in the continuity counters, from the start of their PES packet.
struct TransportLoss {
  int64_t first_packet;
  int64_t end_packet;
  bool is_cut;  // so its frames may hold bytes of later ones
};

// FFmpeg does not report a PES packet that is lost whole. This reads the counters again wherever
// a packet is rejected, or the timestamps jump.
std::vector<TransportLoss> find_transport_losses(Input& input, int pid, const AudioIndex& index,
                                                 std::span<const Stamp> stamps);

}  // namespace avdec
