// Walks the pages of an Ogg file (RFC 3533), and verifies the checksum of each.
#pragma once

#include <memory>

#include "demux/packet_walk.h"
#include "io/read_window.h"

namespace avdec {

// Follows the stream that has a page at `position`, from the first packet that begins there.
std::unique_ptr<PacketWalk> walk_ogg(ReadWindow& window, int64_t position);

// The same from a batch's position, but quicker to start: it takes any other stream on trust.
std::unique_ptr<PacketWalk> resume_ogg_walk(ReadWindow& window, int64_t position);

}  // namespace avdec
