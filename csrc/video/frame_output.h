// The array that a request fills, and which frame goes where in it.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "base/watch.h"
#include "image/picture_converter.h"
#include "index/video_index.h"

namespace avdec {

// Whether so many bytes are exactly a FrameOutput's for these specs and so many frames.
bool is_room_for(size_t bytes, std::span<const PictureSpec> specs, size_t frame_count);

// The specs with what they need to know of the stream.
std::vector<PictureSpec> for_stream(std::vector<PictureSpec> specs, const Geometry& geometry,
                                    bool rotate);

class FrameOutput {
 public:
  // `pixels` holds a clip for each of `specs`, one right after the other. The clips are of one size
  // and layout, and take equal parts of `frame_indices`. Within a clip the pictures follow each
  // other, or the planes of a channel do, and then the spec has the stride between the channels.
  // The frames that share their patches count as a clip.
  FrameOutput(std::span<const PictureSpec> specs, uint8_t* pixels,
              std::span<const int32_t> frame_indices, Watch& watch);

  // The frames that some place still lacks, rising and without repeats.
  std::vector<int32_t> missing_frames() const;

  // Gives the places of each missing frame to `stand_in(frame_index)`, asked in rising order.
  template <typename StandIn>
  void replace_missing(StandIn stand_in) {
    for (Place& place : missing_) {
      frame_indices_[place.position] = place.frame_index = stand_in(place.frame_index);
    }
    sort_missing();
  }

  // Threads may write different frames at once. Each keeps its own `converters` between calls.
  void write(int32_t frame_index, const AVFrame& frame,
             std::vector<PictureConverter>& converters) const;
  void mark_done(std::vector<int32_t> frame_indices);

  // What each place holds.
  const std::vector<int32_t>& frame_indices() const { return frame_indices_; }

 private:
  struct Place {
    int32_t frame_index;
    size_t spec_index;
    size_t position;
    uint8_t* picture;
  };

  void sort_missing();
  void copy_picture(uint8_t* target, const uint8_t* source) const;

  std::vector<PictureSpec> specs_;  // without repeats
  size_t picture_stride_;
  Watch& watch_;
  std::vector<int32_t> frame_indices_;
  std::vector<Place> missing_;  // sorted by frame, and then by spec
};

}  // namespace avdec
