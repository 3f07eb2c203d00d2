// Lets FFmpeg read an Input.
#pragma once

#include <exception>

#include "ffmpeg/handles.h"
#include "io/input.h"

namespace avdec {

// An exception must not unwind through FFmpeg's C frames, so a failed read is kept here, FFmpeg
// gets an error code, and the owner calls rethrow() once FFmpeg has returned.
class Avio {
 public:
  // The boxes whose types lie at `hidden_boxes` read as "free".
  Avio(Input& input, std::vector<int64_t> hidden_boxes);
  Avio(const Avio&) = delete;
  Avio& operator=(const Avio&) = delete;

  AVIOContext* context() { return context_.get(); }
  AVIOInterruptCB interrupt_callback() { return {&Avio::should_stop, this}; }

  bool hides_boxes() const { return !hidden_boxes_.empty(); }

  void rethrow() const;

 private:
  static int read(void* self, uint8_t* buffer, int size) noexcept;
  static int64_t seek(void* self, int64_t offset, int whence) noexcept;
  static int should_stop(void* self) noexcept;

  Input& input_;
  std::vector<int64_t> hidden_boxes_;
  int64_t position_ = 0;
  std::exception_ptr failure_;
  Owned<AVIOContext> context_;
};

}  // namespace avdec
