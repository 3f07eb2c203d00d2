// One audio stream of a container: reads ranges of it at any rate.
#pragma once

#include <optional>

#include "audio/sample_writer.h"
#include "audio/silencer.h"
#include "demux/container.h"

namespace avdec {

enum class ResamplerKind { kDefault, kHigh };

struct AudioReadOptions {
  bool precise;
  bool silences_damage;
  std::optional<int> channel;  // the only one of the stream's to read, which then counts as mono
  ResamplerKind resampler;
};

// Serves one call at a time, and reads nothing until it is asked something.
class AudioReader {
 public:
  // `index` is null, or comes from an earlier reader of this stream.
  AudioReader(std::shared_ptr<Container> container, int stream_index,
              std::shared_ptr<const AudioIndex> index);

  // For the first stream.
  AudioReader(std::shared_ptr<Container> container, std::unique_ptr<SampleSource> source)
      : container_(std::move(container)),
        header_(container_->streams().front()),
        source_(std::move(source)) {}

  Container& container() { return *container_; }
  const Limits& limits() const { return container_->input().limits(); }
  std::shared_ptr<const AudioIndex> index() const { return source_ ? source_->index() : index_; }
  SampleSource& source();

  // Fills `target` with a span at `sample_rate`, from the sample `first` of that rate. Returns
  // the ranges of `target` that stand for damage, unless that is an error.
  SampleRanges read(const AudioSpan& span, int64_t first, int sample_rate,
                    const AudioReadOptions& options, const SamplePlanes& target);

 private:
  std::shared_ptr<Container> container_;
  const StreamHeader& header_;
  std::shared_ptr<const AudioIndex> index_;
  std::unique_ptr<SampleSource> source_;
};

}  // namespace avdec
