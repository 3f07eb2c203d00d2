// HEVC's further layers: Dolby Vision's enhancement, a second view, or alpha. Only the base layer
// is shown, and FFmpeg fails over the headers of the others, or takes them for the base layer's.
#pragma once

#include <optional>

#include "bitstream/nal_units.h"

namespace avdec::hevc {

// Each gives nothing if there is no other layer.
std::optional<Bytes> base_layer_of_packet(ByteView packet, NalFraming framing);
std::optional<Bytes> base_layer_of_extradata(ByteView extradata);

}  // namespace avdec::hevc
