// Where the bytes of a media file come from.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace avdec {

// Has no position, so threads and forked processes can share one.
class Source {
 public:
  virtual ~Source() = default;

  virtual int64_t size() const = 0;

  // Fills all of `target`, which lies within size(), or throws.
  virtual void read_at(int64_t offset, std::span<uint8_t> target) = 0;

  // A hint that the range, or parts of it, will be read soon.
  virtual void prefetch(int64_t /*offset*/, int64_t /*count*/) {}

  // Whether many small scattered reads are affordable.
  virtual bool is_local() const { return true; }
};

// Reads a duplicate of `descriptor`. Failures are std::system_error.
std::unique_ptr<Source> make_file_source(int descriptor);

}  // namespace avdec
