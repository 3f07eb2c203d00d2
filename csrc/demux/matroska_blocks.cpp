#include "demux/matroska_blocks.h"

#include <algorithm>
#include <set>
#include <utility>

#include "demux/ebml.h"

namespace avdec {
namespace {

using ebml::Element, ebml::kCluster, ebml::kFileHeader, ebml::kSegment;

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
  kSimpleBlock = 0xa3,
  kBlockGroup = 0xa0,
  kBlock = 0xa1,
  kBlockDuration = 0x9b,
  kReferenceBlock = 0xfb,
  kReferencePriority = 0xfa,
  kDiscardPadding = 0x75a2,
  kBlockAdditions = 0x75a1,
};

constexpr Id kIdleInSegment[] = {kVoid, kCrc, kSeekHead, kCues, kTags, kChapters, kAttachments};
constexpr Id kIdleInCluster[] = {kVoid, kCrc, kClusterPosition, kPreviousSize};
constexpr Id kIdleInGroup[] = {kVoid, kCrc, kReferenceBlock, kReferencePriority, kDiscardPadding};

// FFmpeg passes the blocks of these on as they are.
constexpr std::string_view kPlainCodecs[] = {"V_MPEG4/ISO/AVC", "V_MPEGH/ISO/HEVC", "V_AV1",
                                             "V_VP8", "V_VP9"};
constexpr uint64_t kVideoType = 1;
constexpr uint64_t kOneAsFloat = 0x3f800000, kOneAsDouble = 0x3ff0000000000000;
constexpr uint64_t kLongestTicks = uint64_t{1} << 52;  // FFmpeg passes them through a double
constexpr int64_t kLargestBlockBytes = 1 << 28;        // as in FFmpeg
constexpr size_t kMostTracks = 1024;

// Goes through the file once. Each method returns false to give up.
class Walk {
 public:
  Walk(ReadWindow& window, const std::function<bool(const MatroskaBlock&)>& visit)
      : window_(window), visit_(visit) {}

  bool read_file() {
    const int64_t file_bytes = window_.input().size();
    const std::optional<Element> header = element_at(0, file_bytes);
    if (!header || header->id != kFileHeader) return false;
    const std::optional<Element> segment = element_at(header->end, file_bytes);
    if (!segment || segment->id != kSegment || segment->end != file_bytes) return false;
    for (int64_t position = segment->start; position < file_bytes;) {
      std::optional<Element> element = element_at(position, file_bytes);
      if (!element) return false;
      if (element->is_open_ended && !(element->id == kCluster && segment->is_open_ended)) {
        return false;
      }
      if (!(element->id == kCluster ? read_cluster(*element) : read_head(*element))) return false;
      position = element->end;
    }
    return true;
  }

 private:
  std::optional<Element> element_at(int64_t position, int64_t parent_end) {
    return ebml::parse_element(window_.view(position, ebml::kLongestHeaderBytes), position,
                               parent_end);
  }

  template <typename Read>
  bool read_children(const Element& parent, Read read) {
    for (int64_t position = parent.start; position < parent.end;) {
      const std::optional<Element> child = element_at(position, parent.end);
      if (!child || child->is_open_ended || !read(*child)) return false;
      position = child->end;
    }
    return true;
  }

  bool read_integer(const Element& element, uint64_t& value) {
    if (element.size() < 1 || element.size() > 8) return false;
    value = big_endian(window_.view(element.start, element.size()).data(), element.size());
    return true;
  }

  bool read_head(const Element& element) {
    if (element.id == kInfo) {
      return !std::exchange(has_info_, true) && read_children(element, [&](const Element& child) {
        return child.id != kTimestampScale || read_integer(child, tick_nanoseconds_);
      });
    }
    if (element.id == kTracks) {
      return track_numbers_.empty() && read_children(element, [&](const Element& child) {
               return child.id != kTrackEntry || read_track(child);
             });
    }
    return std::ranges::count(kIdleInSegment, element.id);
  }

  bool has_plain_codec(const Element& element) {
    return std::ranges::any_of(kPlainCodecs, [&](std::string_view name) {
      return element.size() == std::ssize(name) &&
             has_text(window_.view(element.start, name.size()), 0, name);
    });
  }

  bool read_track(const Element& entry) {
    uint64_t number = 0, type = 0, frame_nanoseconds = 0, delay = 0, scale = kOneAsFloat;
    bool is_plain = false, is_encoded = false;
    const bool is_sound = read_children(entry, [&](const Element& child) {
      if (child.id == kTrackNumber) return read_integer(child, number);
      if (child.id == kTrackType) return read_integer(child, type);
      if (child.id == kDefaultDuration) return read_integer(child, frame_nanoseconds);
      if (child.id == kCodecDelay) return read_integer(child, delay);
      if (child.id == kTrackTimestampScale) return read_integer(child, scale);
      if (child.id == kCodecId) is_plain = has_plain_codec(child);
      is_encoded |= child.id == kContentEncodings;
      return true;
    });
    if (!is_sound || number == 0 || !track_numbers_.insert(number).second ||
        track_numbers_.size() > kMostTracks) {
      return false;
    }
    if (type != kVideoType) return true;
    frame_nanoseconds_ = frame_nanoseconds;
    return std::exchange(video_number_, number) == 0 && is_plain && !is_encoded && delay == 0 &&
           (scale == kOneAsFloat || scale == kOneAsDouble);
  }

  // Finds the end of one that is open.
  bool read_cluster(Element& cluster) {
    if (!has_info_ || tick_nanoseconds_ == 0 || video_number_ == 0) return false;
    frame_ticks_ = frame_nanoseconds_ / tick_nanoseconds_;
    cluster_ticks_ = UINT64_MAX;
    for (int64_t position = cluster.start; position < cluster.end;) {
      const std::optional<Element> child = element_at(position, cluster.end);
      if (!child) return false;
      const bool is_of_segment = child->id > 0xffffff;
      if (cluster.is_open_ended && is_of_segment) {
        cluster.end = position;
        break;
      }
      if (child->is_open_ended || !read_in_cluster(*child)) return false;
      position = child->end;
    }
    return true;
  }

  bool read_in_cluster(const Element& element) {
    if (element.id == kSimpleBlock) return read_block(element, 0, false);
    if (element.id == kBlockGroup) return read_group(element);
    if (element.id == kTimestamp) return read_integer(element, cluster_ticks_);
    return std::ranges::count(kIdleInCluster, element.id);
  }

  bool read_group(const Element& group) {
    std::optional<Element> block;
    uint64_t ticks = 0;
    bool has_additions = false;
    const bool is_sound = read_children(group, [&](const Element& child) -> bool {
      if (child.id == kBlock) return !std::exchange(block, child);
      if (child.id == kBlockDuration) return read_integer(child, ticks);
      if (child.id == kBlockAdditions) return has_additions = true;
      return std::ranges::count(kIdleInGroup, child.id) && (child.id == kVoid || child.size() <= 8);
    });
    return is_sound && block && read_block(*block, ticks, has_additions);
  }

  bool read_block(const Element& block, uint64_t ticks, bool has_additions) {
    constexpr int kTimeAndFlagsBytes = 3, kLacingFlags = 6;
    const ByteView head = window_.view(block.start, 8 + kTimeAndFlagsBytes);
    const std::optional<ebml::Varint> track = ebml::parse_varint(head);
    if (!track || block.size() > kLargestBlockBytes) return false;
    const int header_bytes = track->bytes + kTimeAndFlagsBytes;
    if (block.size() < header_bytes) return false;
    if (track->value != video_number_) return track_numbers_.contains(track->value);
    if (ticks == 0) ticks = frame_ticks_;
    if (block.size() == header_bytes || head[header_bytes - 1] & kLacingFlags || has_additions ||
        std::max(cluster_ticks_, ticks) > kLongestTicks) {
      return false;
    }
    const int64_t pts = static_cast<int64_t>(cluster_ticks_) +
                        static_cast<int16_t>(big_endian(&head[track->bytes], 2));
    return pts >= 0 && visit_({.position = block.start,
                               .payload_position = block.start + header_bytes,
                               .payload_bytes = static_cast<int32_t>(block.size() - header_bytes),
                               .pts = pts,
                               .duration = static_cast<int64_t>(ticks)});
  }

  ReadWindow& window_;
  const std::function<bool(const MatroskaBlock&)>& visit_;
  bool has_info_ = false;
  uint64_t tick_nanoseconds_ = 1'000'000;
  std::set<uint64_t> track_numbers_;
  uint64_t video_number_ = 0;
  uint64_t frame_nanoseconds_ = 0;
  uint64_t frame_ticks_ = 0;
  uint64_t cluster_ticks_ = 0;
};

}  // namespace

bool visit_video_blocks(ReadWindow& window,
                        const std::function<bool(const MatroskaBlock&)>& visit) {
  return Walk(window, visit).read_file();
}

}  // namespace avdec
