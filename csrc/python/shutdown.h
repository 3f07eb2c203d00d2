// Lets the interpreter exit while daemon threads are inside avdec.
//
// Before 3.14, Python ends a thread that asks for the GIL during shutdown with pthread_exit. That
// unwinds the stack, and aborts the process at the first destructor or `catch (...)`. Such a thread
// is made to sleep until the process ends instead, as later Pythons do themselves.
#pragma once

#include <pybind11/pybind11.h>

#include <optional>

namespace avdec {

void prepare_for_shutdown();

// pybind11's gil_scoped_acquire, for code that may run on any thread.
class GilAcquired {
 public:
  GilAcquired() noexcept;

 private:
  std::optional<pybind11::gil_scoped_acquire> gil_;
};

}  // namespace avdec
