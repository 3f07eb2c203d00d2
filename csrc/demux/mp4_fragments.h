// The samples of one track of a fragmented MP4, from its `moof` boxes (ISO/IEC 14496-12, 8.8).
#pragma once

#include "demux/long_track.h"
#include "demux/track_run.h"

namespace avdec {

class Mp4Fragments {
 public:
  // Nothing where the boxes are damaged, or so unusual that FFmpeg has to judge. Throws kLimit.
  static std::optional<Mp4Fragments> read(Input& input, const Mp4Movie& movie,
                                          const Mp4Track& track);

  int64_t sample_count() const { return sample_count_; }

  // With the times that FFmpeg gives them. Returns false as soon as `visit` does.
  bool visit_samples(const SampleVisitor& visit) const;

 private:
  class Walk;

  // A `trun` box, and what the boxes round it add.
  struct Run {
    Bytes box;
    mp4::SampleDefaults defaults;
    int64_t position;
    int64_t dts;
  };

  std::optional<LongTrack> head_;  // the samples that `moov` itself lists
  std::vector<Run> runs_;
  int64_t sample_count_ = 0;
  int64_t edit_shift_ = 0;
  int64_t offset_shift_ = 0;  // keeps every pts at or after its dts
};

}  // namespace avdec
