// Decides whether the links of a chain need readers of their own, and where they begin.
#pragma once

#include "audio/audio_index.h"

namespace avdec {

// The byte positions of the links. None where `whole`, the index of the file as FFmpeg reads it,
// serves. Of an ordinary Ogg file this reads only the last page, and of a sound FLAC file nothing.
std::vector<int64_t> link_positions(Container& container, const AudioIndex& whole);

}  // namespace avdec
