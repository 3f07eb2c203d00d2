// Finds a last picture that was cut short, where the container states no lengths.
#pragma once

#include "bitstream/classifier.h"
#include "demux/container.h"

namespace avdec {

// The decoders of HEVC and JPEG take zeros for the missing bytes and report nothing. The others
// notice by themselves. `classifier` has just inspected the packet.
bool is_cut_short(Container& container, const StreamHeader& header, const Classifier& classifier,
                  const AVPacket& last_packet);

}  // namespace avdec
