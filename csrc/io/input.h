// One media file within a source, with the limits, counters and deadline of whoever reads it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/stats.h"
#include "base/watch.h"
#include "io/blank_ranges.h"
#include "io/source.h"

namespace avdec {

class Input {
 public:
  // The file is `length` bytes from `offset`, cut to what the source has.
  Input(std::unique_ptr<Source> source, int64_t offset, std::optional<int64_t> length,
        Limits limits, std::shared_ptr<Stats> stats, std::string suffix = {});

  int64_t size() const { return size_; }
  // Of the file's name, in lower case and with its dot. Empty if there is none.
  const std::string& suffix() const { return suffix_; }
  bool is_local() const { return source_->is_local(); }
  bool may_be_remote() const { return source_->may_be_remote(); }
  const Limits& limits() const { return limits_; }
  Stats& stats() { return *stats_; }
  Watch& watch() { return watch_; }
  // Among the bytes that have been read.
  const BlankRanges& blanks() const { return blanks_; }

  // Returns the number of bytes read, which falls short only at the end. Thread-safe.
  size_t read_at(int64_t offset, std::span<uint8_t> target);
  Bytes read(int64_t offset, size_t count);
  void prefetch(int64_t offset, int64_t count) { source_->prefetch(origin_ + offset, count); }
  // As Source::announce. What lies outside the file is left out.
  void announce(std::span<const ByteRange> ranges);

  // Reads a range once and serves later reads of it from memory. The view lasts until the next
  // call, which must not race with reads.
  ByteView pin(int64_t offset, size_t count);

 private:
  std::unique_ptr<Source> source_;
  int64_t origin_;
  int64_t size_;
  Limits limits_;
  std::shared_ptr<Stats> stats_;
  std::string suffix_;
  Watch watch_;
  BlankRanges blanks_;
  int64_t pinned_offset_ = 0;
  Bytes pinned_;
};

}  // namespace avdec
