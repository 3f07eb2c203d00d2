#include "video/frame_output.h"

#include <algorithm>
#include <cstring>

namespace avdec {

bool is_room_for(size_t bytes, std::span<const PictureSpec> specs, size_t frame_count) {
  if (specs.empty() || frame_count % specs.size() != 0) return false;
  const size_t plane_stride = specs[0].output.plane_stride;
  return std::ranges::all_of(specs, [&](const PictureSpec& spec) {
    return bytes == frame_count * spec.picture_bytes() && spec.output == specs[0].output &&
           (plane_stride == 0 || plane_stride == spec.piece_bytes() ||
            plane_stride == frame_count / specs.size() * spec.piece_bytes());
  });
}

std::vector<PictureSpec> for_stream(std::vector<PictureSpec> specs, const Geometry& geometry,
                                    bool rotate) {
  for (PictureSpec& spec : specs) {
    spec.stored_width = geometry.width;
    spec.stored_height = geometry.height;
    spec.orientation = rotate ? geometry.orientation : Orientation{};
  }
  return specs;
}

FrameOutput::FrameOutput(std::span<const PictureSpec> specs, uint8_t* pixels,
                         std::span<const int32_t> frame_indices, Watch& watch)
    : picture_stride_(specs[0].picture_stride()),
      watch_(watch),
      frame_indices_(frame_indices.begin(), frame_indices.end()) {
  const size_t clip_length = frame_indices.size() / specs.size();
  for (const PictureSpec& spec : specs) {
    const size_t spec_index = std::ranges::find(specs_, spec) - specs_.begin();
    if (spec_index == specs_.size()) specs_.push_back(spec);
    for (size_t i = 0; i < clip_length; ++i) {
      const size_t position = missing_.size();
      missing_.push_back(
          {frame_indices[position], spec_index, position, pixels + i * picture_stride_});
    }
    pixels += clip_length * spec.picture_bytes();
  }
  sort_missing();
}

void FrameOutput::sort_missing() {
  std::ranges::sort(missing_, {}, [](const Place& place) {
    return std::pair(place.frame_index, place.spec_index);
  });
}

std::vector<int32_t> FrameOutput::missing_frames() const {
  std::vector<int32_t> frames;
  for (const Place& place : missing_) {
    if (frames.empty() || frames.back() != place.frame_index) frames.push_back(place.frame_index);
  }
  return frames;
}

void FrameOutput::write(int32_t frame_index, const AVFrame& frame,
                        std::vector<PictureConverter>& converters) const {
  if (!std::ranges::equal(converters, specs_, {}, &PictureConverter::spec)) {
    converters.clear();
    for (const PictureSpec& spec : specs_) converters.emplace_back(spec);
  }
  const Place* converted = nullptr;
  for (const Place& place :
       std::ranges::equal_range(missing_, frame_index, {}, &Place::frame_index)) {
    // Many frames can come out, and many places be filled, between two packets.
    watch_.check();
    if (converted && converted->spec_index == place.spec_index) {
      copy_picture(place.picture, converted->picture);
    } else {
      converters[place.spec_index].convert(frame, place.picture);
      converted = &place;
    }
  }
}

void FrameOutput::copy_picture(uint8_t* target, const uint8_t* source) const {
  for (size_t part = 0; part < specs_[0].picture_bytes() / picture_stride_; ++part) {
    const ptrdiff_t offset = part * specs_[0].output.plane_stride;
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
