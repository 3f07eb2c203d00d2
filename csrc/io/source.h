// Where the bytes of a media file come from.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace avdec {

struct ByteRange {
  int64_t start;
  int64_t end;
};

// Has no position, so threads and forked processes can share one.
class Source {
 public:
  virtual ~Source() = default;

  virtual int64_t size() const = 0;

  // Fills all of `target`, which lies within size(), or throws.
  virtual void read_at(int64_t offset, std::span<uint8_t> target) = 0;

  // A hint that the range, or parts of it, will be read soon.
  virtual void prefetch(int64_t /*offset*/, int64_t /*count*/) {}

  // A hint that these will be read next, in this order, so that a remote source can ask for them
  // together. It replaces the last one.
  virtual void announce(std::span<const ByteRange> /*ranges*/) {}

  // Whether many small scattered reads are affordable.
  virtual bool is_local() const { return true; }

  // Whether a read may wait for a network. If not, scattered reads are worth it to be right.
  virtual bool may_be_remote() const { return !is_local(); }
};

// Reads a duplicate of `descriptor`. Failures are std::system_error.
std::unique_ptr<Source> make_file_source(int descriptor);

struct FileStatus {
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t modified_nanoseconds = 0;
};

// Null unless the path is that of a regular file which can be read.
std::unique_ptr<Source> open_regular_file(const std::string& path, FileStatus& status);

// Keeps a file in being, whatever becomes of its name, without using up a descriptor. Only the
// kernel reads the mapping: a file that shrinks or fails is then an error, and not a SIGBUS.
// Failures are std::system_error.
class FileMapping {
 public:
  explicit FileMapping(int descriptor);
  FileMapping(const FileMapping&) = delete;
  FileMapping& operator=(const FileMapping&) = delete;
  ~FileMapping();

  int64_t size() const { return size_; }

  // Fills all of `target`, which lies within size(), or throws.
  void read_at(int64_t offset, std::span<uint8_t> target) const;

 private:
  void* address_;
  int64_t size_;
};

std::unique_ptr<Source> make_mapped_source(std::shared_ptr<const FileMapping> mapping);

}  // namespace avdec
