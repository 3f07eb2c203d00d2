#include "bitstream/hevc_layers.h"

#include <algorithm>

#include "bitstream/hevc_syntax.h"

namespace avdec::hevc {
namespace {

bool is_of_other_layer(ByteView unit) {
  const std::optional<NalHeader> nal = parse_nal_header(unit);
  return nal && nal->layer > 0;
}

}  // namespace

std::optional<Bytes> base_layer_of_packet(ByteView packet, NalFraming framing) {
  NalUnits nals = framing.split(packet);
  if (!nals.is_whole || std::erase_if(nals.units, is_of_other_layer) == 0) return std::nullopt;
  Bytes base;
  for (const ByteView unit : nals.units) framing.append(base, unit);
  return base;
}

std::optional<Bytes> base_layer_of_extradata(ByteView extradata) {
  auto [framing, units] = parse_extradata(extradata);
  if (framing.length_bytes == 0) return base_layer_of_packet(extradata, framing);
  if (std::erase_if(units, is_of_other_layer) == 0 || units.size() > UINT8_MAX) return std::nullopt;
  Bytes box(extradata.begin(), extradata.begin() + kConfigurationHeaderBytes);
  box.back() = static_cast<uint8_t>(units.size());  // an array for each
  for (const ByteView unit : units) {
    for (const int byte : {unit[0] >> 1, 0, 1}) box.push_back(static_cast<uint8_t>(byte));
    NalFraming{.length_bytes = 2}.append(box, unit);
  }
  return box;
}

}  // namespace avdec::hevc
