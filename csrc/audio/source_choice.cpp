#include "audio/source_choice.h"

#include <utility>

#include "audio/chain_source.h"
#include "audio/flac_source.h"
#include "audio/indexed_source.h"
#include "audio/mp3_source.h"
#include "audio/wav_source.h"

namespace avdec {

std::unique_ptr<SampleSource> open_sample_source(Container& container, const StreamHeader& header,
                                                 std::shared_ptr<const AudioIndex> index) {
  if (!index) {
    if (auto source = open_wav_source(container, header)) return source;
    if (auto source = open_flac_source(container, header)) return source;
    if (auto source = open_mp3_source(container, header)) return source;
  }
  if (may_be_chain(container)) return open_chain_source(container, header, std::move(index));
  return open_indexed_source(container, header, std::move(index));
}

}  // namespace avdec
