// Keeps a fork from falling into the start of a thread.
//
// When glibc reuses a stack, it frees the last thread's thread-local blocks and only then forgets
// them (get_cached_stack). A child that is forked in between frees them again, and aborts.
#pragma once

namespace avdec {

// Start threads while one of these lives. Any number can at once.
class ThreadStart {
 public:
  ThreadStart();
  ThreadStart(const ThreadStart&) = delete;
  ThreadStart& operator=(const ThreadStart&) = delete;
  ~ThreadStart();
};

}  // namespace avdec
