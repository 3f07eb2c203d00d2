#include "demux/matroska_elements.h"

#include <algorithm>
#include <utility>

namespace avdec::matroska {
namespace {

using ebml::Element;

enum Id : uint32_t {
  kVoid = 0xec,
  kCrc = 0xbf,
  kSeekHead = 0x114d9b74,
  kCues = 0x1c53bb6b,
  kTags = 0x1254c367,
  kChapters = 0x1043a770,
  kAttachments = 0x1941a469,
  kInfo = 0x1549a966,
  kTimestampScale = 0x2ad7b1,
  kTracks = 0x1654ae6b,
  kTrackEntry = 0xae,
  kTrackNumber = 0xd7,
  kTrackType = 0x83,
  kCodecId = 0x86,
  kCodecDelay = 0x56aa,
  kDefaultDuration = 0x23e383,
  kTrackTimestampScale = 0x23314f,
  kContentEncodings = 0x6d80,
  kTimestamp = 0xe7,
  kClusterPosition = 0xa7,
  kPreviousSize = 0xab,
  kBlockGroup = 0xa0,
  kBlock = 0xa1,
  kBlockDuration = 0x9b,
  kReferenceBlock = 0xfb,
  kReferencePriority = 0xfa,
  kDiscardPadding = 0x75a2,
  kBlockAdditions = 0x75a1,
};

// These have no bearing on the packets.
constexpr Id kIdleInSegment[] = {kVoid, kCrc, kSeekHead, kCues, kTags, kChapters, kAttachments};
constexpr Id kIdleInCluster[] = {kVoid, kCrc, kClusterPosition, kPreviousSize};
constexpr Id kIdleInGroup[] = {kVoid, kCrc, kReferenceBlock, kReferencePriority};

constexpr int64_t kLargestBlockBytes = 1 << 28;  // as in FFmpeg
constexpr uint64_t kOneAsFloat = 0x3f800000, kOneAsDouble = 0x3ff0000000000000;
constexpr size_t kMostTracks = 1024;
constexpr int64_t kLongestCodecName = 64;

std::optional<Element> element_at(ReadWindow& window, int64_t position, int64_t parent_end) {
  return ebml::parse_element(window.view(position, ebml::kLongestHeaderBytes), position,
                             parent_end);
}

bool read_integer(ReadWindow& window, const Element& element, uint64_t& value) {
  if (element.size() < 1 || element.size() > 8) return false;
  value = big_endian(window.view(element.start, element.size()).data(), element.size());
  return true;
}

template <typename Read>
bool read_children(ReadWindow& window, const Element& parent, Read read) {
  for (int64_t position = parent.start; position < parent.end;) {
    const std::optional<Element> child = element_at(window, position, parent.end);
    if (!child || child->is_open_ended || !read(*child)) return false;
    position = child->end;
  }
  return true;
}

bool read_track(ReadWindow& window, const Element& entry, Head& head) {
  Track track;
  uint64_t number = 0, scale = kOneAsFloat;
  const bool is_sound = read_children(window, entry, [&](const Element& child) {
    if (child.id == kTrackNumber) return read_integer(window, child, number);
    if (child.id == kTrackType) return read_integer(window, child, track.type);
    if (child.id == kDefaultDuration) return read_integer(window, child, track.frame_nanoseconds);
    if (child.id == kCodecDelay) return read_integer(window, child, track.delay_nanoseconds);
    if (child.id == kTrackTimestampScale) return read_integer(window, child, scale);
    if (child.id == kCodecId) {
      const ByteView name = window.view(child.start, std::min(child.size(), kLongestCodecName));
      track.codec.assign(name.begin(), name.end());
    }
    track.is_as_stored &= child.id != kContentEncodings;
    return true;
  });
  track.is_as_stored &= scale == kOneAsFloat || scale == kOneAsDouble;
  return is_sound && number > 0 && head.tracks.emplace(number, std::move(track)).second &&
         head.tracks.size() <= kMostTracks;
}

// False to give up.
bool read_in_head(ReadWindow& window, const Element& element, Head& head, bool& has_info) {
  if (element.is_open_ended) return false;
  if (element.id == kInfo) {
    return !std::exchange(has_info, true) &&
           read_children(window, element, [&](const Element& child) {
             return child.id != kTimestampScale ||
                    read_integer(window, child, head.tick_nanoseconds);
           });
  }
  if (element.id == kTracks) {
    return head.tracks.empty() && read_children(window, element, [&](const Element& child) {
             return child.id != kTrackEntry || read_track(window, child, head);
           });
  }
  return std::ranges::count(kIdleInSegment, element.id);
}

}  // namespace

std::optional<Head> read_head(ReadWindow& window) {
  const int64_t file_bytes = window.input().size();
  const std::optional<Element> header = element_at(window, 0, file_bytes);
  if (!header || header->id != ebml::kFileHeader) return std::nullopt;
  const std::optional<Element> segment = element_at(window, header->end, file_bytes);
  if (!segment || segment->id != ebml::kSegment || segment->end != file_bytes) return std::nullopt;
  Head head;
  head.is_live = segment->is_open_ended;
  bool has_info = false;
  for (head.end = segment->start; head.end < file_bytes;) {
    const std::optional<Element> element = element_at(window, head.end, file_bytes);
    if (element && element->id == ebml::kCluster) break;
    if (!element || !read_in_head(window, *element, head, has_info)) return std::nullopt;
    head.end = element->end;
  }
  if (!has_info || head.tick_nanoseconds == 0) return std::nullopt;
  return head;
}

std::optional<Block> BlockCursor::next() {
  while (!is_at_end()) {
    bool is_in_cluster = position_ < cluster_end_;
    const std::optional<Element> element =
        element_at(window_, position_, is_in_cluster ? cluster_end_ : window_.input().size());
    if (!element) return std::nullopt;
    if (const bool is_of_segment = element->id > 0xffffff; is_cluster_open_ && is_of_segment) {
      cluster_end_ = position_;
      is_in_cluster = is_cluster_open_ = false;
    }
    if (is_in_cluster && !element->is_open_ended &&
        (element->id == kSimpleBlock || element->id == kBlockGroup)) {
      std::optional<Block> block =
          element->id == kSimpleBlock ? read_block(*element) : read_group(*element);
      if (block) position_ = element->end;
      return block;
    }
    if (!pass(*element, is_in_cluster)) return std::nullopt;
  }
  return std::nullopt;
}

// Moves into a cluster, or past another element that is no block. False to give up.
bool BlockCursor::pass(const Element& element, bool is_in_cluster) {
  if (!is_in_cluster && element.id == ebml::kCluster && (is_live_ || !element.is_open_ended)) {
    position_ = element.start;
    cluster_end_ = element.end;
    is_cluster_open_ = element.is_open_ended;
    cluster_ticks_ = -1;
    return true;
  }
  if (element.is_open_ended) return false;
  if (is_in_cluster && element.id == kTimestamp) {
    uint64_t ticks;
    if (!read_integer(window_, element, ticks) || ticks > kLongestTicks) return false;
    cluster_ticks_ = static_cast<int64_t>(ticks);
  } else if (is_in_cluster ? !std::ranges::count(kIdleInCluster, element.id)
                           : !std::ranges::count(kIdleInSegment, element.id)) {
    return false;
  }
  position_ = element.end;
  return true;
}

std::optional<Block> BlockCursor::read_block(const Element& element) {
  const ByteView head = window_.view(element.start, 8 + kTimeAndFlagsBytes);
  const std::optional<ebml::Varint> track = ebml::parse_varint(head);
  if (!track || element.size() < track->bytes + kTimeAndFlagsBytes ||
      element.size() > kLargestBlockBytes) {
    return std::nullopt;
  }
  const auto own_ticks = static_cast<int16_t>(big_endian(&head[track->bytes], 2));
  return Block{.element_position = position_,
               .position = element.start,
               .payload_position = element.start + track->bytes + kTimeAndFlagsBytes,
               .end = element.end,
               .track = track->value,
               .ticks = cluster_ticks_ < 0 ? -1 : cluster_ticks_ + own_ticks,
               .flags = head[track->bytes + 2]};
}

std::optional<Block> BlockCursor::read_group(const Element& group) {
  std::optional<Element> element;
  uint64_t duration_ticks = 0;
  int64_t padding_nanoseconds = 0;
  bool has_additions = false;
  const bool is_sound = read_children(window_, group, [&](const Element& child) -> bool {
    if (child.id == kBlock) return !std::exchange(element, child);
    if (child.id == kBlockDuration) return read_integer(window_, child, duration_ticks);
    if (child.id == kBlockAdditions) return has_additions = true;
    if (child.id == kDiscardPadding) {
      uint64_t bits;
      if (!read_integer(window_, child, bits)) return child.size() == 0;
      const int64_t unused_bits = 64 - 8 * child.size();  // the number is signed
      padding_nanoseconds = static_cast<int64_t>(bits << unused_bits) >> unused_bits;
      return true;
    }
    return std::ranges::count(kIdleInGroup, child.id) && (child.id == kVoid || child.size() <= 8);
  });
  std::optional<Block> block = is_sound && element ? read_block(*element) : std::nullopt;
  if (block) {
    block->duration_ticks = duration_ticks;
    block->padding_nanoseconds = padding_nanoseconds;
    block->has_additions = has_additions;
  }
  return block;
}

}  // namespace avdec::matroska
