// The parts that a file consists of, and the bytes that belong to none. Most files are one part.
#pragma once

#include <mutex>

#include "demux/matroska_segments.h"
#include "demux/mp4_survey.h"

namespace avdec {

// Reads nothing until it is asked. Thread-safe.
class FileLayout {
 public:
  // `movie` is null outside MP4, and outlives the layout.
  FileLayout(Input& input, const Mp4Movie* movie)
      : input_(input), movie_(movie), segments_(input) {}

  // A later part of a Matroska file may be unknown until the part before has been read.
  int64_t start_of_part_with(int64_t position);
  std::optional<int64_t> start_after(int64_t position);
  std::shared_ptr<const FilePart> part_at(int64_t start);

  // Bad fragments, in rising order.
  std::span<const ByteRange> losses();

  // Whether it is certain that FFmpeg by itself gives every packet, under the right description.
  bool is_plain();

 private:
  const Mp4Survey& survey();

  Input& input_;
  const Mp4Movie* movie_;
  MatroskaSegments segments_;
  std::mutex mutex_;
  std::shared_ptr<const Mp4Survey> survey_;
};

}  // namespace avdec
