// The video track of a long and ordinary MP4.
//
// FFmpeg takes longer to expand an hour's sample tables than to decode a frame. So they are hidden
// from it and read here, as long as nothing about them needs its judgement.
#pragma once

#include <functional>
#include <span>

#include "demux/mp4_tables.h"

namespace avdec {

struct Mp4Sample {
  int64_t position;
  int32_t size;
  int64_t pts;
  int64_t duration;
  bool is_key;
  bool is_hidden;  // by the edit list
};

// Takes samples in batches, because a call for each would cost more than reading it.
using SampleVisitor = std::function<bool(std::span<const Mp4Sample>)>;
constexpr size_t kBatchSamples = 256;

// FFmpeg corrects or distrusts longer durations and offsets.
constexpr uint64_t kLongestSampleTicks = 1 << 28;

class LongTrack {
 public:
  // The movie's only video track, if it is long and no edit cuts its start.
  static std::optional<LongTrack> find(const Mp4Movie& movie, uint32_t fewest_samples = 4096);

  // Any track whose start no edit cuts.
  static std::optional<LongTrack> of(const Mp4Movie& movie, const Mp4Track& track);

  const Mp4Track& track() const { return *track_; }

  // Where in the file the types of the boxes to hide are.
  const std::vector<int64_t>& table_positions() const { return table_positions_; }

  int64_t edit_ticks() const { return edit_ticks_; }

  // Returns false as soon as `visit` does, or if the tables or the edit need FFmpeg after all.
  bool visit_samples(const SampleVisitor& visit) const;

 private:
  bool read_edit(const Mp4Movie& movie);

  const Mp4Track* track_ = nullptr;
  ByteView tables_;
  std::vector<int64_t> table_positions_;
  int64_t edit_start_ = 0;
  int64_t edit_ticks_ = INT64_MAX;
};

}  // namespace avdec
