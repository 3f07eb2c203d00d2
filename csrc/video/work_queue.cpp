#include "video/work_queue.h"

#include <algorithm>

namespace avdec {
namespace {

constexpr size_t kMostPassedFrames = 6;  // decoders give frames in bursts
// With more runs waiting than this for each worker, taking them in turn evens the loads.
constexpr size_t kMostForeseenRuns = 4;
constexpr std::chrono::milliseconds kWatchInterval(50);

}  // namespace

std::optional<size_t> WorkQueue::take_run(int worker) {
  const std::lock_guard lock(mutex_);
  if (next_run_ == stage_.runs.size()) {
    loads_[worker] = {};
    changed_.notify_all();
    return std::nullopt;
  }
  const auto& [run, cost] = stage_.runs[next_run_];
  loads_[worker] = {true, cost, cost / run.frame_indices.size()};
  return next_run_++;
}

void WorkQueue::drop_waiting_runs() {
  const std::lock_guard lock(mutex_);
  next_run_ = stage_.runs.size();
}

bool WorkQueue::pass_on(int worker, int32_t frame_index, const AVFrame& frame) {
  if (stage_.workers == 1) return false;
  const std::lock_guard lock(mutex_);
  loads_[worker].cost_left -= loads_[worker].cost_per_frame;
  if (frames_.size() == kMostPassedFrames || !will_finish_last(worker)) return false;
  frames_.push_back({frame_index, own(ff::av_frame_clone(&frame))});
  changed_.notify_one();
  return true;
}

bool WorkQueue::will_finish_last(int worker) const {
  const auto waiting = std::span(stage_.runs).subspan(next_run_);
  if (waiting.size() > kMostForeseenRuns * loads_.size()) return false;
  std::vector<double> costs_left;
  for (const Load& load : loads_) costs_left.push_back(load.cost_left);
  const std::vector<double> ends = share_out(waiting, std::move(costs_left));
  const auto [earliest, latest] = std::ranges::minmax(ends);
  return ends[worker] == latest && latest > earliest + loads_[worker].cost_per_frame;
}

std::optional<WorkQueue::PassedFrame> WorkQueue::take_frame() {
  const std::lock_guard lock(mutex_);
  return pop_frame();
}

std::optional<WorkQueue::PassedFrame> WorkQueue::wait_for_frame(Watch& watch) {
  const auto has_answer = [&] {
    return !frames_.empty() || std::ranges::none_of(loads_, &Load::has_run);
  };
  while (true) {
    watch.check();  // throws, too, if the worker that is waited for has failed
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, kWatchInterval, has_answer)) return pop_frame();
  }
}

std::optional<WorkQueue::PassedFrame> WorkQueue::pop_frame() {
  if (frames_.empty()) return std::nullopt;
  PassedFrame oldest = std::move(frames_.front());
  frames_.pop_front();
  return oldest;
}

}  // namespace avdec
