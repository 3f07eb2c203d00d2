#include "io/avio.h"

#include <cstdio>
#include <limits>

namespace avdec {
namespace {

constexpr int kBufferBytes = 32 * 1024;

}  // namespace

Avio::Avio(Input& input, FileView view) : input_(input), view_(std::move(view)) {
  std::ranges::sort(view_.patches, {}, &Patch::position);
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
    const size_t count = avio.read_view({buffer, static_cast<size_t>(size)});
    avio.position_ += count;
    return count ? static_cast<int>(count) : AVERROR_EOF;
  } catch (...) {
    avio.failure_ = std::current_exception();
    return AVERROR_EXIT;
  }
}

size_t Avio::read_view(std::span<uint8_t> target) {
  if (position_ >= view_bytes()) return 0;
  const int64_t start = view_.origin + position_;
  const auto within_view = [&](size_t count) {
    return target.first(std::clamp<int64_t>(view_.end - start, 0, count));
  };
  target = target.first(input_.read_at(start, within_view(target.size())));
  if (view_.find_end) view_.end = view_.find_end(start, target);
  target = within_view(target.size());

  const int64_t end = start + std::ssize(target);
  auto patch = std::ranges::upper_bound(view_.patches, start, {}, &Patch::position);
  if (patch != view_.patches.begin()) --patch;
  for (; patch != view_.patches.end() && patch->position < end; ++patch) {
    const int64_t last = std::min(end, patch->position + std::ssize(patch->bytes));
    for (int64_t at = std::max(start, patch->position); at < last; ++at) {
      target[at - start] = patch->bytes[at - patch->position];
    }
  }
  return target.size();
}

int64_t Avio::seek(void* self, int64_t offset, int whence) noexcept {
  Avio& avio = *static_cast<Avio*>(self);
  whence &= ~AVSEEK_FORCE;
  if (whence == AVSEEK_SIZE) return avio.view_bytes();
  const int64_t base = whence == SEEK_END   ? avio.view_bytes()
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
