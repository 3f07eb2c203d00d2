// Serves requests for frames: plans them, schedules the runs, and gets to the bottom of trouble.
#pragma once

#include <memory>

#include "video/frame_output.h"
#include "video/run_decoder.h"
#include "video/schedule.h"

namespace avdec {

struct ReadOptions {
  bool replaces_damaged = false;  // by the last good frame; otherwise it is an error
  bool expects_more = true;       // so the decoder stays ready for the frames that follow
};

// For one call at a time.
class VideoReader {
 public:
  VideoReader(Container& container, const StreamHeader& header,
              std::shared_ptr<const VideoIndex> index, int threads);

  const VideoIndex& index() const { return *index_; }
  Watch& watch() { return container_.input().watch(); }
  const Limits& limits() const { return container_.input().limits(); }

  // Throws IndexContradicted where a dearer index would know better.
  void read(FrameOutput& output, ReadOptions options);

  // Tells a remote source what a read of these rising frames would need.
  void announce(std::span<const int32_t> frame_indices);

  // An estimate of the memory that the index and the codecs keep between reads.
  int64_t held_bytes() const;

 private:
  struct Worker {
    std::unique_ptr<RunDecoder> decoder;
    std::vector<PictureConverter> converters;
  };

  enum class Verdict {
    kSound,        // every wanted frame came out, and none depends on damage
    kDamaged,      // some wanted frame depends on damage
    kUnexplained,  // a frame is missing or out of order, and no damage accounts for it
  };

  // What a careful decode from one start showed. None of it counts until it is accepted.
  struct Attempt {
    Verdict verdict;
    DamageMap damage;  // the known and the new
    std::vector<int32_t> good_frame_indices;
  };

  void avoid_known_damage(FrameOutput& output, bool replaces_damaged);
  void confirm_damage(int32_t packet_index);
  void decode_quickly(std::span<const int32_t> frame_indices, FrameOutput& output,
                      bool expects_more);
  bool is_worth_staying_open(std::span<const Run> runs) const;
  void announce(std::span<const Stage> stages);
  void put_continued_run_first(Stage& stage) const;
  void decode_stage(const Stage& stage, int32_t open_frame_index, FrameOutput& output);

  void decode_carefully(const Run& run, FrameOutput& output);
  std::vector<StartPoint> starts_to_try(const Run& run) const;
  RunReport decode_everything(const Run& run, const StartPoint& start, const FrameOutput& output);
  Attempt judge(const Run& run, const StartPoint& start, const RunReport& report) const;
  void forget_false_starts(const Run& run, const StartPoint& sound_start);
  void accept(Attempt attempt, FrameOutput& output);

  RunReport decode(Worker& worker, int codec_threads, const Run& run, RunMode mode,
                   const RunDecoder::Deliver& deliver);

  Container& container_;
  const StreamHeader& header_;
  std::shared_ptr<const VideoIndex> index_;
  int threads_;
  std::vector<StartPoint> starts_;  // the index's, less those that proved false
  DamageMap damage_;
  std::set<int32_t> confirmed_damage_;
  std::vector<Worker> workers_;   // the first is the one that stayed open
  int32_t last_frame_index_ = 0;  // of the last request
};

}  // namespace avdec
