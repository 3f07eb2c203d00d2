// What a header shows to be undecodable, in words for the user.
#pragma once

#include <string>

#include "demux/demuxer.h"
#include "demux/mp4_tables.h"

namespace avdec {

// Empty if there is nothing. `track` is null outside MP4.
std::string find_obstacle(Input& input, Demuxer& demuxer, const AVStream& stream,
                          const Mp4Track* track);

}  // namespace avdec
