// Counters of the work that one AVDecoder has done, shared by all its threads.
#pragma once

#include <atomic>
#include <cstdint>

namespace avdec {

struct Stats {
  std::atomic<int64_t> bytes_read{0};
  std::atomic<int64_t> seeks{0};  // jumps to a packet other than the next one
  std::atomic<int64_t> packets_decoded{0};
  std::atomic<int64_t> packets_skipped{0};
};

}  // namespace avdec
