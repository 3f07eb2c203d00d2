// The audio of an Ogg file, which may be a chain of links.
#pragma once

#include "audio/audio_index.h"

namespace avdec {

// Whether the file is Ogg, and has neither a moving picture nor a second sound.
bool is_plain_ogg(const Container& container);

// `index` is null, or what an earlier source of this stream has built.
std::unique_ptr<SampleSource> open_ogg_source(Container& container, const StreamHeader& header,
                                              std::shared_ptr<const AudioIndex> index);

}  // namespace avdec
