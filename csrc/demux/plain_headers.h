// Describes the commonest sound files, where opening FFmpeg's demuxer would take longer than
// reading seconds of them. Each gives nothing where FFmpeg might say more or otherwise.
#pragma once

#include "demux/flac_header.h"
#include "demux/mp3_header.h"
#include "demux/stream_header.h"
#include "demux/wav_header.h"

namespace avdec {

std::optional<StreamHeader> plain_header(const WavLayout& wav);
std::optional<StreamHeader> plain_header(Input& input, const FlacLayout& flac);
StreamHeader plain_header(Input& input, const Mp3Layout& mp3);

}  // namespace avdec
