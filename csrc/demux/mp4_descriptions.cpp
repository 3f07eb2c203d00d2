#include "demux/mp4_descriptions.h"

#include "demux/mp4_boxes.h"

namespace avdec {
namespace {

using namespace mp4;

constexpr size_t kVideoEntryBytes = 86;  // without the boxes inside it (ISO/IEC 14496-12, 12.1.3)
constexpr size_t kMostEntries = 1024;    // as in FFmpeg

}  // namespace

Mp4Descriptions::Mp4Descriptions(const Mp4Movie& movie, const Mp4Track& track, int64_t origin)
    : is_video_(track.handler == "vide") {
  ByteView rest = track.descriptions.subspan(std::min<size_t>(8, track.descriptions.size()));
  while (entries_.size() < kMostEntries) {
    const std::optional<BoxHeader> box = parse_header(rest, rest.size());
    if (!box) break;
    entries_.push_back({movie.position + (rest.data() - movie.content.data()),
                        {rest.begin(), rest.begin() + box->total_bytes}});
    rest = rest.subspan(box->total_bytes);
  }
  const Table chunks(track.chunk_positions, track.chunk_position_bytes);
  const Table layout(track.chunk_layout, 12);
  for (size_t chunk = 0, row = 0; chunk < chunks.count && layout.count > 0; ++chunk) {
    while (row + 1 < layout.count && layout.get(row + 1, 0) <= chunk + 1) ++row;
    const uint64_t position = origin + chunks.get(chunk, 0, track.chunk_position_bytes);
    note_samples(static_cast<int64_t>(position), layout.get(row, 8));
  }
}

uint32_t Mp4Descriptions::number_at(int64_t position) const {
  const auto after = numbers_.upper_bound(position);
  return after == numbers_.begin() ? 1 : std::prev(after)->second;
}

std::vector<Patch> Mp4Descriptions::disguises() const {
  std::vector<Patch> patches;
  if (!is_video_ || entries_.empty() || entries_[0].box.size() < kVideoEntryBytes) return patches;
  const ByteView first = ByteView(entries_[0].box).first(kVideoEntryBytes);
  for (const auto& [position, box] : entries_) {
    // A JPEG picture among other samples is a poster, and no part of the video.
    if (box.size() < first.size() || field(box, 4) == field(first, 4) || has_text(box, 4, "jpeg")) {
      continue;
    }
    patches.push_back({position + 4, {first.begin() + 4, first.end()}});
    const int64_t inner = position + std::ssize(first), end = position + std::ssize(box);
    if (end - inner >= 8) patches.push_back({inner, header_bytes_of("free", end - inner)});
  }
  return patches;
}

std::optional<Patch> Mp4Descriptions::isolate(uint32_t number) const {
  if (number < 1 || number > entries_.size()) return std::nullopt;
  Patch patch{entries_[0].position - 4, {}};
  append_field(patch.bytes, 1);  // the count
  const Bytes& box = entries_[number - 1].box;
  patch.bytes.insert(patch.bytes.end(), box.begin(), box.end());
  return patch;
}

}  // namespace avdec
