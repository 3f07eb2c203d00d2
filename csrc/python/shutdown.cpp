#include "python/shutdown.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <exception>
#include <thread>

namespace avdec {
namespace {

std::atomic<std::thread::id> exiting_thread;
std::terminate_handler earlier_handler = nullptr;

bool is_finalizing() {
#if PY_VERSION_HEX >= 0x030D0000
  return Py_IsFinalizing();
#else
  return _Py_IsFinalizing();
#endif
}

void sleep_if_left_behind() {
  const std::thread::id exiting = exiting_thread;
  if (exiting == std::thread::id() || exiting == std::this_thread::get_id()) return;
  while (is_finalizing()) pause();
}

// pybind11 takes the GIL back in destructors of its own, where the unwinding ends up here.
[[noreturn]] void on_terminate() {
  sleep_if_left_behind();
  if (earlier_handler) earlier_handler();
  std::abort();
}

void begin_exit() {
  exiting_thread = std::this_thread::get_id();
  const std::terminate_handler replaced = std::set_terminate(&on_terminate);
  if (replaced != &on_terminate) earlier_handler = replaced;
}

}  // namespace

void prepare_for_shutdown() {
  pybind11::module_::import("atexit").attr("register")(pybind11::cpp_function(&begin_exit));
}

// Being noexcept, this ends an unwinding before it can reach a `catch (...)`.
GilAcquired::GilAcquired() noexcept {
  sleep_if_left_behind();  // a new thread state cannot be made any more
  gil_.emplace();
}

}  // namespace avdec
