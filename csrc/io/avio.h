// Lets FFmpeg read an Input.
#pragma once

#include <exception>

#include "ffmpeg/handles.h"
#include "io/file_view.h"
#include "io/input.h"

namespace avdec {

// An exception must not unwind through FFmpeg's C frames, so a failed read is kept here, FFmpeg
// gets an error code, and the owner calls rethrow() once FFmpeg has returned.
class Avio {
 public:
  Avio(Input& input, FileView view);
  Avio(const Avio&) = delete;
  Avio& operator=(const Avio&) = delete;

  AVIOContext* context() { return context_.get(); }
  AVIOInterruptCB interrupt_callback() { return {&Avio::should_stop, this}; }

  void rethrow() const;

 private:
  static int read(void* self, uint8_t* buffer, int size) noexcept;
  static int64_t seek(void* self, int64_t offset, int whence) noexcept;
  static int should_stop(void* self) noexcept;

  size_t read_view(std::span<uint8_t> target);
  int64_t view_bytes() const { return std::min(view_.end, input_.size()) - view_.origin; }

  Input& input_;
  FileView view_;
  int64_t position_ = 0;  // from the view's origin
  std::exception_ptr failure_;
  Owned<AVIOContext> context_;
};

}  // namespace avdec
