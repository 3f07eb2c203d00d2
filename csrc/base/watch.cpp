#include "base/watch.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace avdec {
namespace {

// Polling takes the GIL, which a busy Python thread may keep for milliseconds.
constexpr std::chrono::milliseconds kPollInterval{100};
constexpr double kLongestTimeoutSeconds = 1e9;

}  // namespace

void Watch::begin(std::optional<double> timeout_seconds, std::function<void()> poll_interrupt) {
  const Clock::time_point now = Clock::now();
  deadline_.reset();
  if (timeout_seconds) {
    const std::chrono::duration<double> timeout(std::min(*timeout_seconds, kLongestTimeoutSeconds));
    deadline_ = now + std::chrono::duration_cast<Clock::duration>(timeout);
  }
  poll_interrupt_ = std::move(poll_interrupt);
  caller_ = std::this_thread::get_id();
  next_poll_ = now + kPollInterval;
}

void Watch::check() {
  if (is_cancelled_) throw Error(ErrorKind::kInternal, "the call was cancelled");
  const Clock::time_point now = Clock::now();
  if (deadline_ && now >= *deadline_) {
    throw Error(ErrorKind::kTimeout, "the call ran past its timeout");
  }
  if (std::this_thread::get_id() == caller_ && now >= next_poll_ && poll_interrupt_) {
    next_poll_ = now + kPollInterval;
    poll_interrupt_();
  }
}

}  // namespace avdec
