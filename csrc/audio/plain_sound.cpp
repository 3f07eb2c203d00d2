#include "audio/plain_sound.h"

#include "audio/flac_source.h"
#include "audio/indexed_source.h"
#include "audio/mp3_source.h"
#include "audio/wav_source.h"

namespace avdec {
namespace {

// The index of a larger one is worth remembering.
constexpr int64_t kLargestPlainMp3Bytes = 256 * 1024;

std::unique_ptr<SampleSource> open_plain_source(Container& container) {
  const StreamHeader& header = container.streams().front();
  if (container.pcm_wav()) return open_wav_source(container, header);
  if (container.flac()) return open_flac_source(container, header);
  if (container.input().size() > kLargestPlainMp3Bytes) return nullptr;
  std::shared_ptr<const AudioIndex> index = index_mp3(container, header);
  return index ? open_indexed_source(container, header, std::move(index)) : nullptr;
}

}  // namespace

std::unique_ptr<AudioReader> open_plain_sound(std::shared_ptr<Input> input) {
  std::shared_ptr<Container> container = Container::of_plain_sound(std::move(input));
  std::unique_ptr<SampleSource> source = container ? open_plain_source(*container) : nullptr;
  return source ? std::make_unique<AudioReader>(std::move(container), std::move(source)) : nullptr;
}

}  // namespace avdec
