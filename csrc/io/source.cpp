#include "io/source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace avdec {
namespace {

[[noreturn]] void throw_errno(int code, const char* what) {
  throw std::system_error(code, std::generic_category(), what);
}

struct stat status_of(int descriptor) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) throw_errno(errno, "cannot find the file's size");
  return status;
}

// A memcpy that fails where the other would fault.
void copy_by_kernel([[maybe_unused]] uint8_t* from, std::span<uint8_t> target) {
  while (!target.empty()) {
#ifdef __linux__
    const iovec source{from, target.size()}, destination{target.data(), target.size()};
    const ssize_t count = process_vm_readv(getpid(), &destination, 1, &source, 1, 0);
    if (count < 0 && errno != EFAULT) throw_errno(errno, "cannot read the file");
    if (count <= 0) throw_errno(EIO, "the file shrank or failed while it was open");
    from += count;
    target = target.subspan(count);
#else
    throw_errno(ENOSYS, "cannot read the file");
#endif
  }
}

class FileSource final : public Source {
 public:
  explicit FileSource(int own_descriptor) : descriptor_(own_descriptor) {
    if (descriptor_ < 0) throw_errno(errno, "cannot open the file");
  }
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() override { close(descriptor_); }

  // Once, before anything else.
  struct stat look() {
    const struct stat status = status_of(descriptor_);
    size_ = status.st_size;
    return status;
  }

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
  int64_t size_ = 0;
};

class MappedSource final : public Source {
 public:
  explicit MappedSource(std::shared_ptr<const FileMapping> mapping)
      : mapping_(std::move(mapping)) {}

  int64_t size() const override { return mapping_->size(); }

  void read_at(int64_t offset, std::span<uint8_t> target) override {
    mapping_->read_at(offset, target);
  }

 private:
  std::shared_ptr<const FileMapping> mapping_;
};

}  // namespace

std::unique_ptr<Source> make_file_source(int descriptor) {
  auto source = std::make_unique<FileSource>(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  source->look();
  return source;
}

std::unique_ptr<Source> open_regular_file(const std::string& path, FileStatus& status) {
  if (path.find('\0') != path.npos) return nullptr;
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  auto source = std::make_unique<FileSource>(descriptor);
  const struct stat found = source->look();
#ifdef __APPLE__
  const timespec date = found.st_mtimespec;
#else
  const timespec date = found.st_mtim;
#endif
  status = {found.st_ino, found.st_size, int64_t{date.tv_sec} * 1'000'000'000 + date.tv_nsec};
  return S_ISREG(found.st_mode) ? std::move(source) : nullptr;
}

FileMapping::FileMapping(int descriptor) : size_(status_of(descriptor).st_size) {
  // Some sandboxes and emulators refuse the call. The caller must learn that while it has the file.
  uint8_t probe[2] = {};
  copy_by_kernel(probe, std::span(probe).last(1));
  address_ = mmap(nullptr, size_, PROT_READ, MAP_SHARED, descriptor, 0);
  if (address_ == MAP_FAILED) throw_errno(errno, "cannot map the file");
}

FileMapping::~FileMapping() {
  munmap(address_, size_);
}

void FileMapping::read_at(int64_t offset, std::span<uint8_t> target) const {
  copy_by_kernel(static_cast<uint8_t*>(address_) + offset, target);
}

std::unique_ptr<Source> make_mapped_source(std::shared_ptr<const FileMapping> mapping) {
  return std::make_unique<MappedSource>(std::move(mapping));
}

}  // namespace avdec
