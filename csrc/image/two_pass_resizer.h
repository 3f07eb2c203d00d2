// Resizes RGB bytes to exactly what torch's interpolate() gives for uint8 with antialias=True.
//
// torch filters across and then down, and clamps and rounds to bytes between the two. Resizer does
// not, and so stays near the resize of floats. At hard edges the two can be many levels apart.
#pragma once

#include <vector>

#include "image/pixel_writer.h"
#include "image/rgb_picture.h"

namespace avdec {

class TwoPassResizer {
 public:
  // From pictures of the size of the spec's crop. The output is planar.
  TwoPassResizer(const PictureSpec& spec, const Kernels& kernels);

  void resize(const RgbPicture<uint8_t>& source, uint8_t* picture);

 private:
  // One output of `filter`, from the lines that `line_at(number)` gives.
  template <typename LineAt>
  void filter_line(uint8_t* output, const Filter& filter, int number, int samples, LineAt line_at);

  int top_of(int band) const;
  uint8_t* slot_of(int band);
  void filter_across(const RgbPicture<uint8_t>& source, int band);

  const Kernels& kernels_;
  Filter across_;
  Filter down_;
  int width_;  // of the output
  int band_rows_;
  int plane_bytes_;  // of a row, once it has been filtered across; red, green and blue follow
  int slots_;
  PixelWriter writer_;

  std::vector<const uint8_t*> window_;
  Buffer<uint8_t> columns_;  // of one band, as [x][channel][y]
  Buffer<uint8_t> filtered_columns_;
  Buffer<uint8_t> bands_;  // the last few, filtered across
  Buffer<uint8_t> rows_;   // of the output
};

}  // namespace avdec
