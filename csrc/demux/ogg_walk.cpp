#include "demux/ogg_walk.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <set>
#include <utility>

#include "demux/ogg_crc.h"

namespace avdec {
namespace {

constexpr std::string_view kSignatureAndVersion("OggS\0", 5);
constexpr size_t kFlagsOffset = 5, kGranuleOffset = 6, kSerialOffset = 14;
constexpr size_t kHeaderBytes = 27;
constexpr int64_t kLargestPageBytes = 65'307;
constexpr int kContinuesFlag = 1, kFirstPageFlag = 2, kLastPageFlag = 4;
constexpr uint8_t kFullSegmentBytes = 255;             // such a segment does not end its packet
constexpr int64_t kLargestGranule = int64_t{1} << 52;  // exact in a double
constexpr size_t kLargestPacketBytes = 1 << 20;
constexpr size_t kMostStreams = 1024;
// Long enough that few pages lie across two reads, and within the processor's cache.
constexpr int64_t kLongReadBytes = 192 * 1024;

struct Page {
  int flags;
  int64_t granule;  // when the last packet that ends on the page does
  uint32_t serial;
  ByteView segment_sizes;
  ByteView content;

  int64_t bytes() const { return kHeaderBytes + segment_sizes.size() + content.size(); }
};

// Nothing unless `data` begins with a whole page.
std::optional<Page> parse_page(ByteView data) {
  if (data.size() < kHeaderBytes || !has_text(data, 0, kSignatureAndVersion)) return std::nullopt;
  const size_t segment_count = data[kHeaderBytes - 1], start = kHeaderBytes + segment_count;
  if (data.size() < start) return std::nullopt;
  const ByteView sizes = data.subspan(kHeaderBytes, segment_count);
  const size_t content_bytes = std::accumulate(sizes.begin(), sizes.end(), 0u);
  if (data.size() < start + content_bytes) return std::nullopt;
  return Page{data[kFlagsOffset], static_cast<int64_t>(little_endian(&data[kGranuleOffset], 8)),
              static_cast<uint32_t>(little_endian(&data[kSerialOffset], 4)), sizes,
              data.subspan(start, content_bytes)};
}

class PageCursor {
 public:
  PageCursor(ReadWindow& window, int64_t position, int64_t read_bytes)
      : window_(window), position_(position), read_bytes_(read_bytes) {}

  int64_t position() const { return position_; }
  bool is_at_end() const { return position_ >= window_.input().size(); }

  // Nothing unless a sound page follows. FFmpeg would drop one that fails its checksum, and so
  // number all later samples differently.
  std::optional<Page> next() {
    std::optional<Page> page = parse_page(ahead_);
    for (int64_t bytes = read_bytes_; !page; bytes *= 2) {
      const int64_t left = window_.input().size() - position_;
      if (std::ssize(ahead_) >= std::min(left, kLargestPageBytes)) return std::nullopt;
      page = parse_page(ahead_ = window_.view(position_, std::min(bytes, left)));
    }
    if (!has_right_ogg_crc(ahead_.first(page->bytes()))) return std::nullopt;
    ahead_ = ahead_.subspan(page->bytes());
    position_ += page->bytes();
    return page;
  }

 private:
  ReadWindow& window_;
  int64_t position_;
  int64_t read_bytes_;
  ByteView ahead_;
};

class OggWalk final : public PacketWalk {
 public:
  // Without `serials`, any are allowed.
  OggWalk(PageCursor pages, std::optional<std::set<uint32_t>> serials)
      : pages_(pages), serials_(std::move(serials)) {}

  bool next(PacketBatch& batch) override {
    const bool is_first = !serial_;
    const int64_t start = pages_.position();
    for (batch.packets = {}; batch.packets.empty();) {
      if (pages_.is_at_end()) {
        is_whole_ = unfinished_.empty();
        return false;
      }
      batch.position = pages_.position();
      const std::optional<Page> page = pages_.next();
      // Another link of a chain begins with a first page, or at least has another serial number.
      if (!page || page->flags & kFirstPageFlag) return false;
      if (serials_ && !serials_->contains(page->serial)) return false;
      if (!serial_) {
        serial_ = page->serial;
        lacks_start_ = page->flags & kContinuesFlag;
      }
      if (page->serial == *serial_ && !add_page(*page, batch)) return false;
    }
    if (is_first) batch = {start, 0, batch.packets};
    return true;
  }

  std::optional<WalkEnd> end() const override {
    return is_whole_ ? std::optional(end_) : std::nullopt;
  }

 private:
  bool add_page(const Page& page, PacketBatch& batch) {
    const bool continues = page.flags & kContinuesFlag;
    if (has_ended_ || continues != (lacks_start_ || !unfinished_.empty())) return false;
    has_ended_ = page.flags & kLastPageFlag;

    WalkedPacket* after_last = packets_.data();
    const uint8_t *begin = page.content.data(), *end = begin;
    for (const uint8_t size : page.segment_sizes) {
      end += size;
      // Without a branch, which would be unpredictable where packets are about one segment long.
      after_last->data = {begin, end};
      const bool is_complete = size < kFullSegmentBytes;
      after_last += is_complete;
      begin = is_complete ? end : begin;
    }
    std::span packets(packets_.data(), after_last);
    batch.carried_count = 0;
    if (continues && !packets.empty() && std::exchange(lacks_start_, false)) {
      packets = packets.subspan(1);
    } else if (continues && !packets.empty()) {
      unfinished_.insert(unfinished_.end(), packets[0].data.begin(), packets[0].data.end());
      std::swap(carried_, unfinished_);
      unfinished_.clear();
      packets[0].data = carried_;
      batch.carried_count = 1;
    }
    if (!lacks_start_) unfinished_.insert(unfinished_.end(), begin, end);
    if (unfinished_.size() > kLargestPacketBytes) return false;
    batch.packets = packets;
    if (packets.empty()) return true;

    // FFmpeg takes a granule position of 0 for none.
    if (page.granule <= 0 || page.granule > kLargestGranule) return false;
    packets[0].ticks = end_.end_ticks;
    end_ = {.end_ticks = page.granule, .cuts_at_end_ticks = has_ended_};
    return !std::memchr(page.segment_sizes.data(), 0, page.segment_sizes.size()) ||
           std::ranges::none_of(packets, [](const WalkedPacket& one) { return one.data.empty(); });
  }

  PageCursor pages_;
  std::optional<std::set<uint32_t>> serials_;
  std::optional<uint32_t> serial_;
  bool lacks_start_ = false;  // of the packet that the next page continues
  std::array<WalkedPacket, UINT8_MAX> packets_;
  Bytes unfinished_;
  Bytes carried_;
  bool has_ended_ = false;
  bool is_whole_ = false;
  WalkEnd end_;
};

}  // namespace

std::unique_ptr<PacketWalk> walk_ogg(ReadWindow& window, int64_t position) {
  std::set<uint32_t> serials;
  PageCursor first_pages(window, 0, ReadWindow::kShortestReadBytes);
  while (first_pages.position() < position && serials.size() < kMostStreams) {
    const std::optional<Page> page = first_pages.next();
    if (!page || !(page->flags & kFirstPageFlag)) break;
    serials.insert(page->serial);
  }
  return std::make_unique<OggWalk>(PageCursor(window, position, kLongReadBytes),
                                   std::move(serials));
}

std::unique_ptr<PacketWalk> resume_ogg_walk(ReadWindow& window, int64_t position) {
  return std::make_unique<OggWalk>(PageCursor(window, position, ReadWindow::kShortestReadBytes),
                                   std::nullopt);
}

}  // namespace avdec
