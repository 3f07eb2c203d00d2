// Whether a packet was coded with the settings in its stream's header.
#pragma once

namespace avdec {

enum class PacketFit {
  kOwn,
  kForeign,
  kUnclear,  // silence, for one, is the same under any settings
};

}  // namespace avdec
