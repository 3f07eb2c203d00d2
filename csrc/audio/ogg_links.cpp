#include "audio/ogg_links.h"

#include <algorithm>
#include <numeric>
#include <string_view>

namespace avdec {
namespace {

// The capture pattern, version 0, the flag of a stream's first page, and granule position 0.
constexpr std::string_view kFirstPage("OggS\0\2\0\0\0\0\0\0\0\0", 14);
constexpr size_t kHeaderBytes = 27;
constexpr size_t kSequenceNumberOffset = 18;
// Codecs' first headers are far shorter than this.
constexpr size_t kLargestFirstPageBytes = 4096;
constexpr int64_t kLargestPageBytes = 65'307;
constexpr size_t kFlagsOffset = 5;
constexpr int kLastPageFlag = 4;
constexpr size_t kWindowBytes = 1 << 20;

std::string_view as_text(ByteView data) {
  return {reinterpret_cast<const char*>(data.data()), data.size()};
}

// The content of a stream's first page at the start of `data`. Empty if it is not one.
ByteView first_page_content(ByteView data) {
  if (data.size() < kHeaderBytes || little_endian(&data[kSequenceNumberOffset], 4) != 0) return {};
  const size_t start = kHeaderBytes + data[kHeaderBytes - 1];
  if (data.size() < start) return {};
  const size_t size = std::accumulate(data.begin() + kHeaderBytes, data.begin() + start, size_t{0});
  return start + size <= data.size() ? data.subspan(start, size) : ByteView();
}

}  // namespace

// Searches rather than following the pages' lengths, because a link may be cut within a page.
std::vector<OggLink> find_ogg_links(Input& input, int64_t position) {
  std::vector<OggLink> links;
  int64_t end_of_first_pages = -1;
  for (; position < input.size(); position += kWindowBytes) {
    const Bytes window = input.read(position, kWindowBytes + kLargestFirstPageBytes);
    const std::string_view text = as_text(window);
    for (size_t at = text.find(kFirstPage); at < kWindowBytes; at = text.find(kFirstPage, at + 1)) {
      const ByteView content = first_page_content(
          ByteView(window).subspan(at, std::min(window.size() - at, kLargestFirstPageBytes)));
      if (content.empty()) continue;
      // The streams of one link begin on neighbouring pages.
      if (const int64_t page = position + static_cast<int64_t>(at); page > end_of_first_pages) {
        input.limits().check_index_entries(std::ssize(links) + 1);
        links.push_back({page, Bytes(content.begin(), content.end())});
      }
      end_of_first_pages = position + (content.data() - window.data()) + std::ssize(content);
    }
  }
  return links;
}

bool ends_with_last_ogg_page(Input& input) {
  const Bytes tail =
      input.read(std::max<int64_t>(0, input.size() - kLargestPageBytes), kLargestPageBytes);
  const size_t at = as_text(tail).rfind(kFirstPage.substr(0, kFlagsOffset));
  return at != std::string_view::npos && at + kFlagsOffset < tail.size() &&
         tail[at + kFlagsOffset] & kLastPageFlag;
}

}  // namespace avdec
