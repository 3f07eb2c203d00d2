#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "base/thread_start.h"

namespace avdec {
namespace {

// Forks, and returns what `action` gives in the child.
template <typename Action>
bool in_a_child(Action action) {
  const pid_t child = fork();
  if (child == 0) _exit(action() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST_CASE("a fork waits for a thread that is starting") {
  std::atomic<bool> has_begun = false, has_ended = false;
  std::thread starter([&] {
    const ThreadStart start;
    has_begun = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    has_ended = true;
  });
  while (!has_begun) std::this_thread::yield();
  CHECK(in_a_child([&] { return has_ended.load(); }));
  starter.join();
}

TEST_CASE("a start that waits for the forking thread blocks neither process") {
  std::atomic<bool> has_begun = false, has_forked = false;
  std::thread starter([&] {
    const ThreadStart start;
    has_begun = true;
    while (!has_forked) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  while (!has_begun) std::this_thread::yield();
  CHECK(in_a_child([] { return (ThreadStart(), true); }));
  has_forked = true;
  starter.join();
  const ThreadStart another;
}

}  // namespace
}  // namespace avdec
