// Opens an ordinary WAV, FLAC or short MP3 file in one step. For a read of a few seconds, the
// separate steps would take Python longer than the decoding.
#pragma once

#include "audio/audio_reader.h"

namespace avdec {

// The reader of its only stream, which has one span and no index worth keeping. Null for any other
// file, after a look at its start.
std::unique_ptr<AudioReader> open_plain_sound(std::shared_ptr<Input> input);

}  // namespace avdec
