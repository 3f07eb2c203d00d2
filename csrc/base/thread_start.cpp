#include "base/thread_start.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace avdec {
namespace {

constexpr std::chrono::microseconds kPollInterval(50);
// Python forks with the GIL held, which a codec that logs while it opens may be waiting for.
constexpr std::chrono::seconds kLongestWait(1);

std::atomic<int> starts = 0;
std::atomic<int> forks = 0;

void before_fork() {
  ++forks;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (starts > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kPollInterval);
  }
}

[[maybe_unused]] const int kRegistered =
    pthread_atfork(&before_fork, [] { --forks; }, [] { starts = forks = 0; });

}  // namespace

ThreadStart::ThreadStart() {
  for (++starts; forks > 0; ++starts) {
    --starts;
    std::this_thread::sleep_for(kPollInterval);
  }
}

ThreadStart::~ThreadStart() {
  --starts;
}

}  // namespace avdec
