// The stored form of a VideoIndex. Users keep these: a change needs a new version, and a reader
// for the old. Version 2 is version 1, followed by the sequence key and the clips. Version 3 adds
// whether a table has been checked for joins.
#include <algorithm>
#include <climits>
#include <utility>

#include "index/archive.h"
#include "index/video_index.h"

namespace avdec {
namespace {

constexpr int64_t kLongestTicks = INT64_MAX / 2;

// The layout, for reading and writing alike.
template <typename Archive, typename Index, typename Resize>
void visit_tables(Archive& archive, Index& index, Resize size) {
  size(index.packets);
  archive.column(index.packets, &PacketRecord::position);
  archive.column(index.packets, &PacketRecord::timestamp);
  archive.column(index.packets, &PacketRecord::size);
  archive.column(index.packets, &PacketRecord::checksum);
  size(index.frames);
  archive.column(index.frames, &FrameEntry::ticks);
  archive.column(index.frames, &FrameEntry::packet_index);
  archive.column(index.frames, &FrameEntry::last_packet_index);
  size(index.starts);
  archive.column(index.starts, &StartPoint::packet_index);
  archive.column(index.starts, &StartPoint::first_frame_index);
  size(index.damage);
  archive.column(index.damage, &DamagedPacket::packet_index);
  archive.column(index.damage, &DamagedPacket::is_reference);
  size(index.header_sets);
  archive.column(index.header_sets, &HeaderSet::packet_index);
}

void write_clip(ArchiveWriter& archive, const Clip& clip) {
  const ColorTags& tags = clip.tags;
  for (const int64_t value :
       std::initializer_list<int64_t>{clip.packet_index, tags.matrix, tags.range, tags.primaries,
                                      tags.transfer, tags.chroma_location, tags.is_rgb}) {
    archive.integer(value);
  }
}

Clip read_clip(ArchiveReader& archive) {
  Clip clip{static_cast<int32_t>(archive.integer(0, INT_MAX)), {}};
  const auto read_tag = [&]<typename Tag>(Tag& tag, Tag count) {
    tag = static_cast<Tag>(archive.integer(0, count - 1));
  };
  read_tag(clip.tags.matrix, AVCOL_SPC_NB);
  read_tag(clip.tags.range, AVCOL_RANGE_NB);
  read_tag(clip.tags.primaries, AVCOL_PRI_NB);
  read_tag(clip.tags.transfer, AVCOL_TRC_NB);
  read_tag(clip.tags.chroma_location, AVCHROMA_LOC_NB);
  clip.tags.is_rgb = archive.integer(0, 1);
  return clip;
}

template <typename Rows>
bool rises_within_packets(const Rows& rows, const VideoIndex& index) {
  int64_t previous = -1;
  return std::ranges::all_of(rows, [&](const auto& row) {
    return std::exchange(previous, row.packet_index) < row.packet_index &&
           row.packet_index < std::ssize(index.packets);
  });
}

void validate(const VideoIndex& index) {
  const auto require = &ArchiveReader::require;
  require(!index.frames.empty() && index.frames.size() < INT_MAX && index.packets.size() < INT_MAX);
  require(std::ranges::all_of(index.packets, [](const PacketRecord& packet) {
    return packet.size > 0 && packet.position >= -1;
  }));
  require(rises_within_packets(index.starts, index) && rises_within_packets(index.damage, index) &&
          rises_within_packets(index.header_sets, index) &&
          rises_within_packets(index.clips, index));
  require(!index.starts.empty() && index.starts[0].packet_index == 0 &&
          index.starts[0].first_frame_index == 0 &&
          index.starts.back().first_frame_index < std::ssize(index.frames) &&
          std::ranges::is_sorted(index.starts, {}, &StartPoint::first_frame_index));
  require(index.frames[0].ticks == 0 && index.frames.back().ticks <= kLongestTicks &&
          std::ranges::is_sorted(index.frames, {}, &FrameEntry::ticks));
  auto next_start = index.starts.begin();
  for (int32_t frame_index = 0; frame_index < std::ssize(index.frames); ++frame_index) {
    while (next_start != index.starts.end() && next_start->first_frame_index <= frame_index)
      ++next_start;
    const FrameEntry& frame = index.frames[frame_index];
    require(frame.packet_index >= next_start[-1].packet_index &&
            frame.packet_index <= frame.last_packet_index &&
            frame.last_packet_index < std::ssize(index.packets));
  }
}

}  // namespace

Bytes VideoIndex::to_bytes() const {
  ArchiveWriter archive;
  archive.integer(version);
  for (const int64_t value : std::initializer_list<int64_t>{
           static_cast<int64_t>(tier), stray_packet_count, headers_change, reorder_depth,
           geometry.width, geometry.height, geometry.orientation.transpose,
           geometry.orientation.flip_x, geometry.orientation.flip_y, time_base.num, time_base.den,
           first_pts, last_duration_ticks}) {
    archive.integer(value);
  }
  visit_tables(archive, *this, [&](const auto& rows) { archive.integer(std::ssize(rows)); });
  for (const HeaderSet& set : header_sets) archive.bytes(set.data);
  for (const uint64_t hash : frame_hashes) archive.integer(static_cast<int64_t>(hash));
  if (version >= 2) {
    archive.integer(static_cast<int64_t>(sequence_key));
    archive.integer(std::ssize(clips));
    for (const Clip& clip : clips) write_clip(archive, clip);
  }
  if (version >= 3) archive.integer(has_checked_joins);
  return archive.finish();
}

VideoIndex VideoIndex::from_bytes(ByteView data) {
  ArchiveReader archive(data);
  VideoIndex index;
  index.version = archive.integer(1, kVideoIndexVersion);
  index.tier = static_cast<IndexTier>(archive.integer(0, static_cast<int>(IndexTier::kDecode)));
  index.stray_packet_count = archive.integer(0, INT_MAX);
  index.headers_change = archive.integer(0, 1);
  index.reorder_depth = archive.integer(0, kDeepestReordering);
  index.geometry.width = archive.integer(1, INT_MAX);
  index.geometry.height = archive.integer(1, INT_MAX);
  index.geometry.orientation.transpose = archive.integer(0, 1);
  index.geometry.orientation.flip_x = archive.integer(0, 1);
  index.geometry.orientation.flip_y = archive.integer(0, 1);
  index.time_base.num = archive.integer(1, INT_MAX);
  index.time_base.den = archive.integer(1, INT_MAX);
  index.first_pts = archive.integer();
  index.last_duration_ticks = archive.integer(1, kLongestTicks);
  visit_tables(archive, index, [&](auto& rows) { rows.resize(archive.count()); });
  for (HeaderSet& set : index.header_sets) set.data = archive.bytes();
  if (index.tier == IndexTier::kDecode) index.frame_hashes.resize(index.frames.size());
  for (uint64_t& hash : index.frame_hashes) hash = archive.integer();
  if (index.version >= 2) {
    index.sequence_key = archive.integer();
    index.clips.resize(archive.count());
    for (Clip& clip : index.clips) clip = read_clip(archive);
  }
  if (index.version >= 3) index.has_checked_joins = archive.integer(0, 1);
  archive.finish();
  validate(index);
  index.link_packets();
  return index;
}

}  // namespace avdec
