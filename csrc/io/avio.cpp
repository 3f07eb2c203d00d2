#include "io/avio.h"

#include <cstdio>
#include <limits>

namespace avdec {
namespace {

constexpr int kBufferBytes = 32 * 1024;

}  // namespace

Avio::Avio(Input& input, std::vector<int64_t> hidden_boxes)
    : input_(input), hidden_boxes_(std::move(hidden_boxes)) {
  auto* buffer = static_cast<uint8_t*>(ff::av_malloc(kBufferBytes));
  if (!buffer) throw std::bad_alloc();
  context_.reset(ff::avio_alloc_context(buffer, kBufferBytes, 0, this, &read, nullptr, &seek));
  if (!context_) {
    ff::av_free(buffer);
    throw std::bad_alloc();
  }
}

void Avio::rethrow() const {
  if (failure_) std::rethrow_exception(failure_);
}

int Avio::read(void* self, uint8_t* buffer, int size) noexcept {
  Avio& avio = *static_cast<Avio*>(self);
  if (avio.failure_) return AVERROR_EXIT;
  try {
    const size_t count = avio.input_.read_at(avio.position_, {buffer, static_cast<size_t>(size)});
    for (const int64_t box : avio.hidden_boxes_) {
      for (int64_t i = 0, at = box - avio.position_; i < 4; ++i, ++at) {
        if (at >= 0 && at < static_cast<int64_t>(count)) buffer[at] = "free"[i];
      }
    }
    avio.position_ += count;
    return count ? static_cast<int>(count) : AVERROR_EOF;
  } catch (...) {
    avio.failure_ = std::current_exception();
    return AVERROR_EXIT;
  }
}

int64_t Avio::seek(void* self, int64_t offset, int whence) noexcept {
  Avio& avio = *static_cast<Avio*>(self);
  whence &= ~AVSEEK_FORCE;
  if (whence == AVSEEK_SIZE) return avio.input_.size();
  const int64_t base = whence == SEEK_END   ? avio.input_.size()
                       : whence == SEEK_CUR ? avio.position_
                                            : 0;
  if (offset < -base || offset > std::numeric_limits<int64_t>::max() - base) return AVERROR(EINVAL);
  return avio.position_ = base + offset;
}

int Avio::should_stop(void* self) noexcept {
  Avio& avio = *static_cast<Avio*>(self);
  try {
    if (!avio.failure_) avio.input_.watch().check();
  } catch (...) {
    avio.failure_ = std::current_exception();
  }
  return avio.failure_ != nullptr;
}

}  // namespace avdec
