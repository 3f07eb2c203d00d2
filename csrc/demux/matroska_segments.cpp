#include "demux/matroska_segments.h"

#include <algorithm>
#include <cstring>

#include "demux/ebml.h"

namespace avdec {
namespace {

constexpr uint8_t kSignature[] = {0x1a, 0x45, 0xdf, 0xa3};
constexpr int64_t kLongestFileHeaderBytes = 1024;
constexpr int kMostElementsBeforeCluster = 64;

// It may run past the end of the file.
std::optional<ebml::Element> stated_element_at(Input& input, int64_t position) {
  return ebml::parse_element(input.read(position, ebml::kLongestHeaderBytes), position, INT64_MAX);
}

// Nothing unless a file begins there.
std::optional<ebml::Element> segment_of_file_at(Input& input, int64_t position) {
  const std::optional<ebml::Element> header = stated_element_at(input, position);
  if (!header || header->id != ebml::kFileHeader || header->size() > kLongestFileHeaderBytes) {
    return std::nullopt;
  }
  const std::optional<ebml::Element> segment = stated_element_at(input, header->end);
  return segment && segment->id == ebml::kSegment ? segment : std::nullopt;
}

// An attachment before it may be a Matroska file too.
int64_t first_cluster_of(Input& input, const ebml::Element& segment) {
  int64_t position = segment.start;
  for (int i = 0; i < kMostElementsBeforeCluster; ++i) {
    const std::optional<ebml::Element> element = stated_element_at(input, position);
    if (!element || element->id == ebml::kCluster || element->id == ebml::kFileHeader ||
        element->end > input.size()) {
      break;
    }
    position = element->end;
  }
  return position;
}

}  // namespace

FilePart MatroskaSegments::part_at(int64_t start) {
  FilePart part;
  part.start = part.view.origin = start;
  const std::optional<ebml::Element> segment = segment_of_file_at(input_, start);
  if (!segment || segment->end == input_.size()) return part;
  if (segment_of_file_at(input_, segment->end)) {
    add_start(part.view.end = segment->end);
    return part;
  }
  const int64_t first = first_cluster_of(input_, *segment);
  part.view.find_end = [this, start, first](int64_t position, ByteView data) {
    const int64_t skipped = std::clamp<int64_t>(first - position, 0, std::ssize(data));
    search(position + skipped, data.subspan(skipped));
    return start_after(start).value_or(INT64_MAX);
  };
  return part;
}

int64_t MatroskaSegments::start_of_part_with(int64_t position) const {
  const std::lock_guard lock(mutex_);
  return *std::prev(starts_.upper_bound(std::max<int64_t>(0, position)));
}

std::optional<int64_t> MatroskaSegments::start_after(int64_t position) const {
  const std::lock_guard lock(mutex_);
  const auto next = starts_.upper_bound(position);
  return next == starts_.end() ? std::nullopt : std::optional(*next);
}

void MatroskaSegments::add_start(int64_t position) {
  const std::lock_guard lock(mutex_);
  starts_.insert(position);
}

void MatroskaSegments::search(int64_t position, ByteView data) {
  for (size_t at = 0; at < data.size(); ++at) {
    const void* found = std::memchr(&data[at], kSignature[0], data.size() - at);
    if (!found) return;
    at = static_cast<const uint8_t*>(found) - data.data();
    const ByteView seen = at_most(data.subspan(at), sizeof kSignature);  // the rest may follow
    if (std::equal(seen.begin(), seen.end(), kSignature) &&
        segment_of_file_at(input_, position + at)) {
      add_start(position + at);
    }
  }
}

}  // namespace avdec
