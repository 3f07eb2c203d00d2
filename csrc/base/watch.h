// Ends a call early, at its deadline or when the user interrupts it.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <thread>

namespace avdec {

class Watch {
 public:
  // Starts a call on this thread. `poll_interrupt` throws to end it.
  void begin(std::optional<double> timeout_seconds, std::function<void()> poll_interrupt);

  // Cheap enough for every packet, and safe on any of the call's threads.
  void check();

  // While set, check() throws: one of the call's threads has failed, and the others must stop.
  void set_cancelled(bool is_cancelled) { is_cancelled_ = is_cancelled; }

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<Clock::time_point> deadline_;
  std::function<void()> poll_interrupt_;
  std::thread::id caller_;
  Clock::time_point next_poll_;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace avdec
