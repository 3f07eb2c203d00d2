#include "audio/chain_seams.h"

#include <algorithm>

#include "audio/flac_frames.h"
#include "audio/ogg_links.h"

namespace avdec {
namespace {

// Whether a link may begin among the packets that FFmpeg gave.
bool shows_a_seam(const AudioIndex& index) {
  const auto is_in_the_middle = [&](const IrregularPacket& packet) {
    return index.first_samples[packet.packet_index] > 0 &&
           packet.packet_index + 1 < std::ssize(index.packets);
  };
  const auto steps_back = [](const PacketRecord& a, const PacketRecord& b) {
    return b.timestamp < a.timestamp;
  };
  return index.changes_configuration || index.spans.size() > 1 ||
         std::ranges::any_of(index.irregular, is_in_the_middle) ||
         std::ranges::adjacent_find(index.packets, steps_back) != index.packets.end();
}

// FFmpeg stops without a word at a link with another codec, rate or channels, and plays the samples
// that only prime a Vorbis link. It is right for Opus links that all have the same header.
bool needs_own_readers(const std::vector<OggLink>& links) {
  return links.size() > 1 && !std::ranges::all_of(links, [&](const OggLink& link) {
           return has_text(link.codec_header, 0, "OpusHead") &&
                  link.codec_header == links[0].codec_header;
         });
}

std::vector<int64_t> ogg_link_positions(Input& input, const AudioIndex& whole) {
  // A walk has met every page.
  if (whole.origin == AudioIndexOrigin::kWalk) return {};
  const int64_t last_page = whole.packets.empty() ? 0 : whole.packets.back().position;
  if (!shows_a_seam(whole) && find_ogg_links(input, std::max<int64_t>(last_page, 1)).empty())
    return {};
  const std::vector<OggLink> links = find_ogg_links(input, 0);
  if (!needs_own_readers(links)) return {};
  std::vector<int64_t> positions;
  for (const OggLink& link : links) positions.push_back(link.position);
  return positions;
}

// FFmpeg's parser may lump the frames around a seam together, or lose the last few.
std::vector<int64_t> flac_link_positions(Input& input) {
  std::vector<int64_t> positions = find_flac_streams(input);
  if (positions.size() < 2) positions.clear();
  return positions;
}

}  // namespace

std::vector<int64_t> link_positions(Container& container, const AudioIndex& whole) {
  return container.format() == "ogg" ? ogg_link_positions(container.input(), whole)
                                     : flac_link_positions(container.input());
}

}  // namespace avdec
