#include "io/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace avdec {
namespace {

[[noreturn]] void throw_errno(int code, const char* what) {
  throw std::system_error(code, std::generic_category(), what);
}

class FileSource final : public Source {
 public:
  explicit FileSource(int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) throw_errno(errno, "cannot find the file's size");
    size_ = status.st_size;
    descriptor_ = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor_ < 0) throw_errno(errno, "cannot open the file");
  }
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() override { close(descriptor_); }

  int64_t size() const override { return size_; }

  void read_at(int64_t offset, std::span<uint8_t> target) override {
    while (!target.empty()) {
      // A forked descriptor shares its position with the parent; pread does not use it.
      const ssize_t count = pread(descriptor_, target.data(), target.size(), offset);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw_errno(errno, "cannot read the file");
      if (count == 0) throw_errno(EIO, "the file shrank while it was open");
      offset += count;
      target = target.subspan(count);
    }
  }

#ifdef POSIX_FADV_WILLNEED
  void prefetch(int64_t offset, int64_t count) override {
    posix_fadvise(descriptor_, offset, count, POSIX_FADV_WILLNEED);
  }
#endif

 private:
  int descriptor_;
  int64_t size_;
};

}  // namespace

std::unique_ptr<Source> make_file_source(int descriptor) {
  return std::make_unique<FileSource>(descriptor);
}

}  // namespace avdec
