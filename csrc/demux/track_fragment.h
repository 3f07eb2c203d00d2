// The header of a `traf` box, with the track's defaults (ISO/IEC 14496-12, 8.8.7). Safe on any
// bytes.
#pragma once

#include <map>
#include <utility>

#include "demux/track_run.h"

namespace avdec::mp4 {

constexpr uint64_t kLargestFragmentBoxBytes = 1 << 26;

// FFmpeg acts on some other boxes wherever they stand, and zeros are a hole in a download.
inline bool is_harmless_box(std::string_view type) {
  constexpr std::string_view kTypes[] = {"styp", "sidx", "ssix", "prft", "emsg", "mfra",
                                         "free", "skip", "wide", "uuid", "udta", "meta"};
  return std::ranges::count(kTypes, type) > 0;
}

// The `trex` boxes, by track.
using TrackExtends = std::map<uint64_t, ByteView>;

inline TrackExtends track_extends_of(ByteView moov) {
  TrackExtends extends;
  for_each_box(child(moov, "mvex"), [&](std::string_view type, ByteView box) {
    if (type == "trex") extends.emplace(field(box, 4), box);
  });
  return extends;
}

struct FragmentHeader {
  uint32_t track_id;
  uint64_t base;         // from which the offsets of its runs count
  ByteView stated_base;  // the field itself; empty if the base is implied
  uint32_t description;
  SampleDefaults defaults;
};

// `data_end` is where the samples of the `traf` before ended. Nothing for an unknown track.
inline std::optional<FragmentHeader> parse_fragment_header(ByteView traf,
                                                           const TrackExtends& tracks,
                                                           int64_t moof_position,
                                                           int64_t data_end) {
  constexpr uint32_t kHasBase = 0x1, kHasDescription = 0x2, kHasDuration = 0x8, kHasSize = 0x10,
                     kHasFlags = 0x20, kBaseIsMoof = 0x20000;
  const ByteView box = child(traf, "tfhd");
  const uint64_t flags = field(box, 1, 3);
  FragmentHeader header{};
  header.track_id = field(box, 4);
  const auto extends = tracks.find(header.track_id);
  if (extends == tracks.end()) return std::nullopt;
  size_t offset = 8;
  const auto take = [&](uint32_t flag, uint64_t otherwise, int bytes = 4) {
    return flags & flag ? field(box, std::exchange(offset, offset + bytes), bytes) : otherwise;
  };
  header.base = take(kHasBase, flags & kBaseIsMoof ? moof_position : data_end, 8);
  header.description = take(kHasDescription, field(extends->second, 8));
  header.defaults.duration = take(kHasDuration, field(extends->second, 12));
  header.defaults.size = take(kHasSize, field(extends->second, 16));
  header.defaults.flags = take(kHasFlags, field(extends->second, 20));
  if (offset > box.size()) return std::nullopt;
  if (flags & kHasBase) header.stated_base = box.subspan(8, 8);
  return header;
}

}  // namespace avdec::mp4
