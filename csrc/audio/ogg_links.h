// Finds the links of a chained Ogg file: whole files, one after another (RFC 3533, section 4).
#pragma once

#include <vector>

#include "io/input.h"

namespace avdec {

struct OggLink {
  int64_t position;
  Bytes codec_header;  // the content of its first page
};

// The links that begin at or after `position`, in order. Reads from there to the end.
std::vector<OggLink> find_ogg_links(Input& input, int64_t position);

// Whether the file's last page says that it is the last of its stream.
bool ends_with_last_ogg_page(Input& input);

}  // namespace avdec
