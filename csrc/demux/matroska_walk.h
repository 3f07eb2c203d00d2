// Walks the blocks of a Matroska or WebM file for one track of sound.
#pragma once

#include <memory>

#include "demux/packet_walk.h"
#include "io/read_window.h"

namespace avdec {

// From its start, follows the track of the packet that FFmpeg has at `position`. Null if the file's
// head rules a walk out.
std::unique_ptr<PacketWalk> walk_matroska(ReadWindow& window, int64_t position);

// From a batch's position. It takes any other track on trust, and its times may be wrong.
std::unique_ptr<PacketWalk> resume_matroska_walk(ReadWindow& window, int64_t position);

}  // namespace avdec
