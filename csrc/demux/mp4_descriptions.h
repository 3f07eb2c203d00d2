// The sample descriptions of an MP4 track that has several, and which samples each describes.
#pragma once

#include <map>

#include "demux/mp4_tables.h"
#include "io/file_view.h"

namespace avdec {

class Mp4Descriptions {
 public:
  // Knows the samples that `moov` lists. Their positions count from `origin`.
  Mp4Descriptions(const Mp4Movie& movie, const Mp4Track& track, int64_t origin);

  // Descriptions count from 1.
  void note_samples(int64_t position, uint32_t number) { numbers_[position] = number; }
  uint32_t number_at(int64_t position) const;

  // FFmpeg drops the samples of a description that names another codec. With these it lists them.
  std::vector<Patch> disguises() const;

  // Leaves FFmpeg only this description, which is how to learn what it makes of it.
  std::optional<Patch> isolate(uint32_t number) const;

 private:
  struct Entry {
    int64_t position;
    Bytes box;
  };

  bool is_video_;
  std::vector<Entry> entries_;
  std::map<int64_t, uint32_t> numbers_;  // each holds from its position to the next
};

}  // namespace avdec
