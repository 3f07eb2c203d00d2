// Runs one call's work on several threads, none of which outlives the call.
#pragma once

#include <functional>

#include "base/watch.h"

namespace avdec {

// Calls work(0) on this thread and work(1)... on new ones, and rethrows the first exception.
// After one, `watch` stops the others. Where no more threads can be had, the rest is never called.
void run_in_parallel(int workers, Watch& watch, const std::function<void(int)>& work);

}  // namespace avdec
