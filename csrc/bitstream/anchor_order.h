// Display order in MPEG-1, 2 and 4: a B picture comes before the last I or P picture decoded.
#pragma once

#include <cstdint>

namespace avdec {

class AnchorOrder {
 public:
  int64_t next(bool is_b_picture) { return is_b_picture ? 2 * anchors_ - 1 : 2 * ++anchors_; }

 private:
  int64_t anchors_ = 0;
};

}  // namespace avdec
