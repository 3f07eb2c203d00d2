#include "base/parallel.h"

#include <future>
#include <mutex>
#include <system_error>
#include <vector>

#include "base/thread_start.h"

namespace avdec {

void run_in_parallel(int workers, Watch& watch, const std::function<void(int)>& work) {
  std::once_flag failed;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& action) {
    try {
      action();
    } catch (...) {
      std::call_once(failed, [&] { failure = std::current_exception(); });
      watch.set_cancelled(true);
    }
  };
  std::vector<std::future<void>> others;
  others.reserve(workers);
  try {
    for (int i = 1; i < workers; ++i) {
      const ThreadStart start;
      others.push_back(std::async(std::launch::async, [&, i] { guarded([&] { work(i); }); }));
    }
  } catch (const std::system_error&) {
    // The workers that did start share the work.
  }
  guarded([&] { work(0); });
  for (const std::future<void>& other : others) {
    // Only this thread can notice Ctrl-C.
    while (other.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
      guarded([&] { watch.check(); });
    }
  }
  others.clear();
  watch.set_cancelled(false);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace avdec
