// Makes a packet from any version of FFmpeg as FFmpeg 8.1 gives it.
#pragma once

#include <string_view>

#include "ffmpeg/api.h"

namespace avdec {

// `is_first` if it is the first of its stream in the file.
void repair_packet(AVPacket& packet, AVStream& stream, std::string_view format, bool is_first);

// Has the decoder drop no samples from the start of the packet.
void keep_start(AVPacket& packet);

}  // namespace avdec
