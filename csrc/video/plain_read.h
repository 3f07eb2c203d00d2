// Opens an MP4 on disk or in memory, decodes clips that were chosen beforehand, and closes it, all
// in one call.
//
// A loader's threads then need nothing of Python for a sample. Only the plain case is handled: for
// any other file, and for any trouble, the caller takes the ordinary way, which knows what to do.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/limits.h"
#include "image/picture_spec.h"

namespace avdec {

struct PlainRead {
  std::string path;
  int64_t offset;
  std::optional<int64_t> length;
  std::string version;  // the size and the date that the file must have, unless it is empty
  Limits limits;
  std::optional<double> timeout_seconds;
  bool rotate;

  // What the clips were chosen for. The size is that of the upright picture.
  int32_t frame_count;
  int width;
  int height;
  uint64_t checked_state;  // what an earlier read of this file returned, or 0

  std::vector<int32_t> frame_indices;
  std::vector<PictureSpec> specs;  // one for each clip, as in FrameOutput
};

// The bytes of a remote file, which then take the place of the path, the window and the version.
struct FetchedFile {
  ByteView content;
  std::optional<int64_t> stamp;  // differs for other bytes, where that can be told
};

// Fills `pixels`, and `seconds` with each frame's time. Returns a number for the state of the file,
// or 0 if it is not as expected or anything fails.
uint64_t read_plainly(const PlainRead& read, const std::optional<FetchedFile>& fetched,
                      uint8_t* pixels, std::span<double> seconds);

}  // namespace avdec
