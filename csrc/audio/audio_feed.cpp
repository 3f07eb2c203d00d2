#include "audio/audio_feed.h"

#include <algorithm>

#include "audio/packet_decoder.h"

namespace avdec {
namespace {

constexpr int64_t kWindowBytes = 64 * 1024;
// Packets that lie further apart have another stream's data between them.
constexpr int64_t kLargestHoleBytes = 64;
constexpr std::string_view kFormatsOfBarePackets[] = {"aac",  "ac3", "aiff", "au",  "caf", "eac3",
                                                      "flac", "mov", "mp3",  "w64", "wav"};

// In rising order.
std::vector<int> header_sizes_in(std::string_view format) {
  if (std::ranges::count(kFormatsOfBarePackets, format)) return {0};
  if (format == "matroska") return {4};  // a block without lacing
  if (format == "flv") return {12, 13};  // AAC has a byte more than the others
  return {};
}

}  // namespace

AudioFeed::AudioFeed(Container& container, int stream_index, const AudioIndex& index,
                     std::unique_ptr<Demuxer> demuxer)
    : input_(container.input()),
      index_(index),
      cursor_(container, stream_index, index.packets, std::move(demuxer)) {
  if (index.origin == AudioIndexOrigin::kWalk)
    stretches_.emplace(input_, container.format(), index);
  // A new configuration comes as side data, which only the demuxer attaches.
  if (!index.changes_configuration) header_sizes_ = header_sizes_in(container.format());
}

void AudioFeed::read(int64_t packet_index, int64_t last_wanted, AVPacket& packet) {
  input_.stats().seeks += packet_index != next_index_;
  next_index_ = packet_index + 1;
  if (!find(packet_index, last_wanted, packet)) {
    throw Error(ErrorKind::kDamagedMedia, "audio packet ", packet_index,
                " is not the one that was indexed: the file has changed");
  }
}

bool AudioFeed::find(int64_t packet_index, int64_t last_wanted, AVPacket& packet) {
  if (stretches_) {
    const std::optional<ByteView> data = stretches_->read(packet_index);
    if (data) std::ranges::copy(*data, resize_packet(packet, data->size()).begin());
    return data.has_value();
  }
  if (!header_sizes_.empty() && read_directly(packet_index, last_wanted, packet)) return true;
  header_sizes_.clear();
  return cursor_.read(packet_index, packet);
}

bool AudioFeed::read_directly(int64_t packet_index, int64_t last_wanted, AVPacket& packet) {
  const PacketRecord& record = index_.packets[packet_index];
  if (record.position < 0 || record.position >= input_.size()) return false;
  const ByteView data = fetch(packet_index, last_wanted);
  return std::ranges::any_of(header_sizes_, [&](int header_size) {
    if (std::ssize(data) - header_size < record.size) return false;
    std::copy_n(&data[header_size], record.size, resize_packet(packet, record.size).begin());
    return index_.origin == AudioIndexOrigin::kSampleTable ||
           record_of(packet).checksum == record.checksum;
  });
}

// The bytes from a packet's position on.
ByteView AudioFeed::fetch(int64_t packet_index, int64_t last_wanted) {
  const auto end_of = [&](const PacketRecord& record) {
    return std::min(input_.size(), record.position + header_sizes_.back() + record.size);
  };
  const int64_t position = index_.packets[packet_index].position;
  int64_t end = end_of(index_.packets[packet_index]);
  if (position < window_position_ || end > window_position_ + std::ssize(window_)) {
    last_wanted = std::min(last_wanted, std::ssize(index_.packets) - 1);
    for (int64_t i = packet_index + 1; i <= last_wanted; ++i) {
      const PacketRecord& next = index_.packets[i];
      if (next.position > end + kLargestHoleBytes || end_of(next) > position + kWindowBytes) break;
      end = std::max(end, end_of(next));
    }
    window_ = input_.read(position, end - position);
    window_position_ = position;
  }
  return ByteView(window_).subspan(position - window_position_);
}

}  // namespace avdec
