#include "demux/matroska_walk.h"

#include <algorithm>
#include <array>
#include <utility>

#include "demux/matroska_elements.h"

namespace avdec {
namespace {

using matroska::Block, matroska::BlockCursor, matroska::Head;

constexpr int kXiphLacing = 2, kFixedLacing = 4, kEbmlLacing = 6;
constexpr int64_t kLargestBlockBytes = 1 << 20;
constexpr int64_t kBatchBytes = 8192;
constexpr size_t kMostLacedPackets = 256;

// Writes the packets of a block (RFC 9559, section 10.3), and returns their number. 0 if their
// sizes do not fit it.
size_t split_lace(ByteView payload, int lacing, WalkedPacket* packets) {
  if (payload.empty()) return 0;
  const size_t count = lacing ? payload[0] + 1 : 1;
  if (lacing) payload = payload.subspan(1);
  if ((lacing == kFixedLacing && payload.size() % count) || (lacing == kEbmlLacing && count == 1)) {
    return 0;
  }
  int64_t sizes[kMostLacedPackets];
  for (size_t i = 0; i + 1 < count; ++i) {
    sizes[i] = lacing == kFixedLacing ? static_cast<int64_t>(payload.size() / count) : 0;
    for (int part = 255; lacing == kXiphLacing && part == 255; payload = payload.subspan(1)) {
      if (payload.empty()) return 0;
      sizes[i] += part = payload[0];
    }
    if (lacing == kEbmlLacing) {
      const std::optional<ebml::Varint> number = ebml::parse_varint(payload);
      if (!number || number->bytes > 4) return 0;
      payload = payload.subspan(number->bytes);
      sizes[i] = static_cast<int64_t>(number->value);
      if (i > 0) sizes[i] += sizes[i - 1] - ((int64_t{1} << (7 * number->bytes - 1)) - 1);
    }
  }
  for (size_t i = 0; i < count; ++i) {
    const int64_t size = i + 1 < count ? sizes[i] : std::ssize(payload);
    if (size <= 0 || size > std::ssize(payload)) return 0;
    packets[i] = {payload.first(size)};
    payload = payload.subspan(size);
  }
  return count;
}

class MatroskaWalk final : public PacketWalk {
 public:
  MatroskaWalk(ReadWindow& window, Head head, uint64_t track)
      : window_(window), head_(std::move(head)), cursor_(window, *head_), track_(track) {}

  // Follows the track of the first block.
  MatroskaWalk(ReadWindow& window, int64_t position) : window_(window), cursor_(window, position) {}

  bool next(PacketBatch& batch) override {
    while (const std::optional<Block> block = cursor_.next()) {
      if (!track_) track_ = block->track;
      if (block->track == *track_) return add_blocks(*block, batch);
      // FFmpeg would leave out the rest of the cluster.
      if (head_ && !head_->tracks.contains(block->track)) return false;
    }
    is_whole_ = cursor_.is_at_end();
    return false;
  }

  std::optional<WalkEnd> end() const override {
    return is_whole_ ? std::optional(end_) : std::nullopt;
  }

 private:
  bool add_blocks(const Block& first, PacketBatch& batch) {
    const int64_t bytes = first.end - first.payload_position;
    const bool follows_padding = end_.padding_nanoseconds != 0;
    if (follows_padding || first.has_additions || (head_ && first.ticks < 0) ||
        first.duration_ticks > matroska::kLongestTicks || bytes > kLargestBlockBytes) {
      return false;
    }
    const int64_t reach = std::min(kBatchBytes, cursor_.cluster_end() - first.payload_position);
    const ByteView data = window_.view(first.payload_position, std::max(bytes, reach));
    size_t count =
        split_lace(data.first(bytes), first.flags & matroska::kLacingFlags, packets_.data());
    // FFmpeg would pad each packet of a lace.
    if (count == 0 || (count > 1 && first.padding_nanoseconds != 0)) return false;
    packets_[0].ticks = first.ticks;
    end_ = {.padding_nanoseconds = first.padding_nanoseconds,
            .lace_ticks = lace_ticks_of(first.duration_ticks, count)};
    // More of a group may follow its block.
    if (cursor_.position() == first.end && first.padding_nanoseconds == 0) {
      if (const size_t plain =
              add_plain_blocks(data.subspan(bytes), std::span(packets_).subspan(count))) {
        count += plain;
        end_ = {.lace_ticks = lace_ticks_of(0, 1)};
      }
    }
    batch = {first.element_position, 0, std::span(packets_).first(count)};
    return true;
  }

  int64_t lace_ticks_of(uint64_t stated_ticks, size_t packet_count) const {
    if (stated_ticks > 0 || !head_) return static_cast<int64_t>(stated_ticks);
    const uint64_t nanoseconds = head_->tracks.at(*track_).frame_nanoseconds * packet_count;
    return static_cast<int64_t>(
        std::min(nanoseconds / head_->tick_nanoseconds, matroska::kLongestTicks));
  }

  // Nearly all blocks of a file without video are simple ones, unlaced, with a size of one or two
  // bytes. Takes those that `data` begins with, much faster than the cursor, and returns their
  // number.
  size_t add_plain_blocks(ByteView data, std::span<WalkedPacket> room) {
    constexpr int kBlockHeaderBytes = 1 + matroska::kTimeAndFlagsBytes;
    static_assert(kBatchBytes < 0x3fff, "longer or unknown sizes must exceed the data");
    constexpr int kLongestHeaderBytes = 3 + kBlockHeaderBytes;
    const uint64_t track_byte = *track_ < 0x7f ? 0x80 | *track_ : UINT64_MAX;
    const int64_t cluster_ticks = cursor_.cluster_ticks();
    const uint8_t *at = data.data(), *const end = at + data.size();
    size_t count = 0;
    while (end - at >= kLongestHeaderBytes && count < room.size()) {
      // Without a branch, which would be unpredictable where blocks have about 127 bytes.
      const uint32_t first = at[1], is_long = first >> 7 ^ 1;
      const uint32_t two_bytes = (first << 8 | at[2]) - 0x4000, one_byte = first - 0x80;
      const uint32_t size = one_byte ^ ((one_byte ^ two_bytes) & -is_long);
      const uint8_t* block = at + 2 + is_long;
      const int64_t ticks = cluster_ticks + static_cast<int16_t>(block[1] << 8 | block[2]);
      if (at[0] != matroska::kSimpleBlock || first == 0xff || size > end - block ||
          size <= kBlockHeaderBytes || block[0] != track_byte ||
          block[3] & matroska::kLacingFlags || ticks < 0) {
        break;
      }
      at = block + size;
      room[count++] = {{block + kBlockHeaderBytes, at}, ticks};
    }
    cursor_.skip(at - data.data());
    return count;
  }

  ReadWindow& window_;
  std::optional<Head> head_;  // nothing in a walk that was resumed
  BlockCursor cursor_;
  std::optional<uint64_t> track_;
  std::array<WalkedPacket, kMostLacedPackets> packets_;
  bool is_whole_ = false;
  WalkEnd end_;
};

}  // namespace

std::unique_ptr<PacketWalk> walk_matroska(ReadWindow& window, int64_t position) {
  if (position < 0 || position >= window.input().size()) return nullptr;
  const std::optional<ebml::Varint> number = ebml::parse_varint(window.view(position, 8));
  std::optional<Head> head = matroska::read_head(window);
  if (!number || !head) return nullptr;
  const auto track = head->tracks.find(number->value);
  if (track == head->tracks.end() || !track->second.is_as_stored) return nullptr;
  return std::make_unique<MatroskaWalk>(window, *std::move(head), number->value);
}

std::unique_ptr<PacketWalk> resume_matroska_walk(ReadWindow& window, int64_t position) {
  return std::make_unique<MatroskaWalk>(window, position);
}

}  // namespace avdec
