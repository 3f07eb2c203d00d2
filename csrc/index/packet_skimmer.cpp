#include "index/packet_skimmer.h"

#include <algorithm>

namespace avdec {
namespace {

constexpr int64_t kPrefetchBytes = 2 << 20;
constexpr int64_t kPrefetchStepBytes = 128 << 10;  // Linux may ignore more than this in one hint

}  // namespace

ByteView PacketSkimmer::skim(int64_t position, size_t size, const Classifier& classifier,
                             size_t edge_bytes) {
  packet_ = {};
  if (size < std::max(2 * window_.shortest_read_bytes(), edge_bytes))
    return window_.view(position, size);
  if (buffer_.size() < size) buffer_.resize(size);
  packet_ = ByteView(buffer_).first(size);
  position_ = position;
  loaded_head_bytes_ = 0;
  if (coverage_ == Coverage::kEveryPacket) keep_disk_ahead();
  load(packet_.first(edge_bytes));
  classifier.load_headers(packet_, [this](ByteView part) { load(part); });
  load(packet_.last(edge_bytes));
  return packet_;
}

void PacketSkimmer::read_rest() {
  if (!packet_.empty()) load(packet_);
}

void PacketSkimmer::load(ByteView part) {
  const size_t offset = part.data() - packet_.data(), end = offset + part.size();
  if (part.empty() || end <= loaded_head_bytes_) return;
  std::ranges::copy(window_.view(position_ + offset, part.size()), buffer_.begin() + offset);
  if (offset <= loaded_head_bytes_) loaded_head_bytes_ = end;
}

// The system does not read ahead of reads that skip, and a cold disk would seek for each packet.
void PacketSkimmer::keep_disk_ahead() {
  Input& input = window_.input();
  const int64_t end = std::min(position_ + std::ssize(packet_) + kPrefetchBytes, input.size());
  for (prefetched_end_ = std::max(prefetched_end_, position_); prefetched_end_ < end;
       prefetched_end_ += kPrefetchStepBytes) {
    input.prefetch(prefetched_end_, kPrefetchStepBytes);
  }
}

}  // namespace avdec
