#include "demux/matroska_blocks.h"

#include <algorithm>

#include "demux/matroska_elements.h"

namespace avdec {
namespace {

// FFmpeg passes the blocks of these on as they are.
constexpr std::string_view kPlainCodecs[] = {"V_MPEG4/ISO/AVC", "V_MPEGH/ISO/HEVC", "V_AV1",
                                             "V_VP8", "V_VP9"};
constexpr uint64_t kVideoType = 1;

// Nothing unless there is just one, and a plain one.
std::optional<uint64_t> video_track_of(const matroska::Head& head) {
  std::optional<uint64_t> found;
  for (const auto& [number, track] : head.tracks) {
    if (track.type != kVideoType) continue;
    if (found || !std::ranges::count(kPlainCodecs, track.codec) || !track.is_as_stored ||
        track.delay_nanoseconds != 0) {
      return std::nullopt;
    }
    found = number;
  }
  return found;
}

}  // namespace

bool visit_video_blocks(ReadWindow& window,
                        const std::function<bool(const MatroskaBlock&)>& visit) {
  const std::optional<matroska::Head> head = matroska::read_head(window);
  const std::optional<uint64_t> video = head ? video_track_of(*head) : std::nullopt;
  if (!video) return false;
  const uint64_t frame_ticks = head->tracks.at(*video).frame_nanoseconds / head->tick_nanoseconds;
  matroska::BlockCursor cursor(window, *head);
  while (const std::optional<matroska::Block> block = cursor.next()) {
    if (block->track != *video) {
      if (!head->tracks.contains(block->track)) return false;
      continue;
    }
    const auto bytes = static_cast<int32_t>(block->end - block->payload_position);
    const uint64_t ticks = block->duration_ticks ? block->duration_ticks : frame_ticks;
    if (bytes == 0 || block->flags & matroska::kLacingFlags || block->has_additions ||
        block->ticks < 0 || ticks > matroska::kLongestTicks ||
        !visit({.position = block->position,
                .payload_position = block->payload_position,
                .payload_bytes = bytes,
                .pts = block->ticks,
                .duration = static_cast<int64_t>(ticks)})) {
      return false;
    }
  }
  return cursor.is_at_end();
}

}  // namespace avdec
