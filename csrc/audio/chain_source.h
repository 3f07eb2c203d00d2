// An Ogg or FLAC file, which may be a chain: whole files, one after another.
#pragma once

#include "audio/audio_index.h"

namespace avdec {

// Whether the file is Ogg or FLAC.
bool may_be_chain(const Container& container);

// `index` is null, or what an earlier source of this stream has built.
std::unique_ptr<SampleSource> open_chain_source(Container& container, const StreamHeader& header,
                                                std::shared_ptr<const AudioIndex> index);

}  // namespace avdec
