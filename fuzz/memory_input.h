// The fuzzer's bytes as a file.
#pragma once

#include "io/input.h"
#include "io/memory_source.h"

namespace avdec {

inline Input memory_input(ByteView data) {
  const Limits limits{.max_streams = 256, .max_index_entries = 1 << 20};
  return {std::make_unique<MemorySource>(data), 0, std::nullopt, limits, std::make_shared<Stats>()};
}

}  // namespace avdec
