#include "video/frame_output.h"

#include <algorithm>
#include <cstring>

namespace avdec {

FrameOutput::FrameOutput(const PictureSpec& spec, uint8_t* pixels,
                         std::span<const int32_t> frame_indices, Watch& watch)
    : spec_(spec),
      pixels_(pixels),
      picture_stride_(std::cmp_greater(spec.output.plane_stride, spec.plane_bytes())
                          ? spec.plane_bytes()
                          : spec.picture_bytes()),
      watch_(watch),
      frame_indices_(frame_indices.begin(), frame_indices.end()) {
  for (size_t i = 0; i < frame_indices.size(); ++i) missing_.push_back({frame_indices[i], i});
  sort_missing();
}

void FrameOutput::sort_missing() {
  std::ranges::sort(missing_, {}, &Place::frame_index);
}

std::vector<int32_t> FrameOutput::missing_frames() const {
  std::vector<int32_t> frames;
  for (const Place& place : missing_) {
    if (frames.empty() || frames.back() != place.frame_index) frames.push_back(place.frame_index);
  }
  return frames;
}

void FrameOutput::write(int32_t frame_index, const AVFrame& frame,
                        PictureConverter& converter) const {
  const auto first = std::ranges::lower_bound(missing_, frame_index, {}, &Place::frame_index);
  uint8_t* const picture = pixels_ + first->position * picture_stride_;
  // Many frames can come out, and many places be filled, between two packets.
  watch_.check();
  converter.convert(frame, picture);
  for (auto copy = first + 1; copy != missing_.end() && copy->frame_index == frame_index; ++copy) {
    watch_.check();
    copy_picture(pixels_ + copy->position * picture_stride_, picture);
  }
}

void FrameOutput::copy_picture(uint8_t* target, const uint8_t* source) const {
  for (size_t part = 0; part < spec_.picture_bytes() / picture_stride_; ++part) {
    const ptrdiff_t offset = part * spec_.output.plane_stride;
    std::memcpy(target + offset, source + offset, picture_stride_);
  }
}

void FrameOutput::mark_done(std::vector<int32_t> frame_indices) {
  std::ranges::sort(frame_indices);
  std::erase_if(missing_, [&](const Place& place) {
    return std::ranges::binary_search(frame_indices, place.frame_index);
  });
}

}  // namespace avdec
