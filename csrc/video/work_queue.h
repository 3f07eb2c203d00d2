// Hands a stage's runs to its workers, and evens out their loads.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "base/watch.h"
#include "ffmpeg/handles.h"
#include "video/schedule.h"

namespace avdec {

// A run cannot be split without decoding packets twice, but its frames can be converted anywhere.
// So the worker with the most left to do passes them on to the others.
class WorkQueue {
 public:
  struct PassedFrame {
    int32_t frame_index;
    Owned<AVFrame> frame;
  };

  explicit WorkQueue(const Stage& stage) : stage_(stage), loads_(stage.workers) {}

  // Ends the worker's run, and gives it the place in the stage of its next.
  std::optional<size_t> take_run(int worker);
  void drop_waiting_runs();

  // For each frame of the worker's run. False if the worker should convert it itself.
  bool pass_on(int worker, int32_t frame_index, const AVFrame& frame);
  std::optional<PassedFrame> take_frame();

  // For a worker that has no run. Nothing once no other has one either.
  std::optional<PassedFrame> wait_for_frame(Watch& watch);

 private:
  struct Load {
    bool has_run = false;
    double cost_left = 0;
    double cost_per_frame = 0;
  };

  bool will_finish_last(int worker) const;
  std::optional<PassedFrame> pop_frame();

  const Stage& stage_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t next_run_ = 0;
  std::vector<Load> loads_;
  std::deque<PassedFrame> frames_;
};

}  // namespace avdec
