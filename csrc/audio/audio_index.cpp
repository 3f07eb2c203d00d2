#include "audio/audio_index.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <utility>

#include "audio/stamps.h"
#include "index/archive.h"

namespace avdec {
namespace {

// A stated duration may count priming and padding, and may be rounded down to a millisecond clock.
constexpr double kLongestPrimingSeconds = 0.1;
constexpr double kRoundingSeconds = 0.002;
// These keep sums of loaded values far from overflowing.
constexpr int64_t kLargestPosition = int64_t{1} << 60;
constexpr int64_t kLongestPacket = INT_MAX;
constexpr double kLargestSeconds = 1e30;

void write_seconds(ArchiveWriter& archive, double seconds) {
  archive.integer(std::bit_cast<int64_t>(seconds));
}

double read_seconds(ArchiveReader& archive) {
  const auto seconds = std::bit_cast<double>(archive.integer());
  ArchiveReader::require(std::abs(seconds) < kLargestSeconds);
  return seconds;
}

template <typename Value>
Value read_value(ArchiveReader& archive, Value lowest, Value highest) {
  return static_cast<Value>(
      archive.integer(static_cast<int64_t>(lowest), static_cast<int64_t>(highest)));
}

void write_records(ArchiveWriter& archive, const AudioIndex& index) {
  archive.integer(std::ssize(index.packets));
  archive.column(index.packets, &PacketRecord::position);
  archive.column(index.packets, &PacketRecord::timestamp);
  archive.column(index.packets, &PacketRecord::size);
  archive.column(index.packets, &PacketRecord::checksum);
}

// Returns the number of packets.
size_t read_records(ArchiveReader& archive, AudioIndex& index) {
  index.packets.resize(archive.count());
  archive.column(index.packets, &PacketRecord::position);
  archive.column(index.packets, &PacketRecord::timestamp);
  archive.column(index.packets, &PacketRecord::size);
  archive.column(index.packets, &PacketRecord::checksum);
  for (const PacketRecord& packet : index.packets) {
    ArchiveReader::require(packet.size > 0 && packet.position >= -1 &&
                           packet.position <= kLargestPosition);
  }
  return index.packets.size();
}

void write_stretches(ArchiveWriter& archive, const AudioIndex& index) {
  archive.integer(index.packet_count());
  archive.integer(std::ssize(index.stretches));
  archive.column(index.stretches, &PacketStretch::position);
  archive.column(index.stretches, &PacketStretch::first_packet);
  archive.column(index.stretches, &PacketStretch::checksum);
}

// Returns the number of packets.
size_t read_stretches(ArchiveReader& archive, AudioIndex& index) {
  const size_t packet_count = archive.count();
  index.stretches.resize(archive.count());
  archive.column(index.stretches, &PacketStretch::position);
  archive.column(index.stretches, &PacketStretch::first_packet);
  archive.column(index.stretches, &PacketStretch::checksum);
  ArchiveReader::require(!index.stretches.empty() && index.stretches[0].first_packet == 0 &&
                         (index.codec == AV_CODEC_ID_OPUS || index.codec == AV_CODEC_ID_VORBIS));
  int64_t previous = -1;
  for (const PacketStretch& stretch : index.stretches) {
    ArchiveReader::require(stretch.position >= 0 && stretch.position <= kLargestPosition &&
                           stretch.first_packet > std::exchange(previous, stretch.first_packet) &&
                           std::cmp_less(stretch.first_packet, packet_count));
  }
  return packet_count;
}

void read_packets(ArchiveReader& archive, AudioIndex& index) {
  const size_t packet_count = index.origin == AudioIndexOrigin::kWalk
                                  ? read_stretches(archive, index)
                                  : read_records(archive, index);
  index.first_samples.reserve(packet_count + 2);
  index.first_samples.push_back(0);
  for (size_t i = 0; i <= packet_count; ++i) {
    index.first_samples.push_back(index.first_samples.back() + archive.integer(0, kLongestPacket));
  }
  int64_t previous = -1;
  for (size_t left = archive.count(); left > 0; --left) {
    previous = archive.integer(previous + 1, index.packet_count());
    index.irregular.push_back({previous, archive.integer(0, kLongestPacket),
                               archive.integer(0, kLongestPacket),
                               read_value(archive, PacketState::kGood, PacketState::kForeign)});
  }
}

void read_spans(ArchiveReader& archive, AudioIndex& index) {
  const int64_t total = index.first_samples.back();
  int64_t sample = 0;
  for (size_t left = archive.count(); left > 0; --left) {
    index.spans.push_back({sample, archive.integer(0, total - sample),
                           read_value(archive, 1, INT_MAX), read_seconds(archive)});
    sample += index.spans.back().length;
  }
  ArchiveReader::require(!index.spans.empty() && sample == total);
}

void read_layout_packets(ArchiveReader& archive, AudioIndex& index) {
  int64_t previous = -1;
  for (size_t left = archive.count(); left > 0; --left) {
    previous = archive.integer(previous + 1, index.packet_count() - 1);
    index.layout_packets.push_back(previous);
  }
}

bool has_stray_timestamp(const AudioIndex& index, AVRational time_base) {
  std::optional<double> first_error;
  for (int64_t i = 0; i < std::ssize(index.packets); ++i) {
    const int64_t timestamp = index.packets[i].timestamp, sample = index.first_samples[i];
    if (timestamp == AV_NOPTS_VALUE || sample == 0 || index.length_of(i) == 0) continue;
    const double error = static_cast<double>(timestamp) * av_q2d(time_base) -
                         static_cast<double>(sample) / index.format.sample_rate;
    if (!first_error) first_error = error;
    if (std::abs(error - *first_error) > kLargestRoundingSeconds) return true;
  }
  return false;
}

}  // namespace

int64_t AudioIndex::packet_of(int64_t sample) const {
  return std::ranges::upper_bound(first_samples, sample) - first_samples.begin() - 1;
}

IrregularPacket AudioIndex::irregularity_of(int64_t packet_index) const {
  const auto found =
      std::ranges::lower_bound(irregular, packet_index, {}, &IrregularPacket::packet_index);
  if (found != irregular.end() && found->packet_index == packet_index) return *found;
  return {packet_index};
}

int AudioIndex::sample_rate_at(int64_t sample) const {
  return std::ranges::upper_bound(spans, sample, {}, &AudioSpan::first_sample)[-1].sample_rate;
}

bool AudioIndex::has_rejected_packet() const {
  return std::ranges::any_of(
      irregular, [](const IrregularPacket& packet) { return packet.state != PacketState::kGood; });
}

bool AudioIndex::allows_duration(double seconds) const {
  // At a low rate, a packet of priming and one of padding are longer than the constant.
  const double trimmed =
      irregular.empty() ? 0 : 2.0 * static_cast<double>(samples_per_packet) / format.sample_rate;
  const double excess = seconds - spans.back().end_seconds();
  return excess >= -kRoundingSeconds && excess <= std::max(kLongestPrimingSeconds, trimmed);
}

// Version 1 took stray timestamps for gaps, misplaced changes of rate, believed any duration, lost
// the last packet of xHE-AAC, and knew nothing of layouts that are stated within the stream.
// Version 2 believed a wrong clock, missed small losses, and did not look for foreign clips.
bool AudioIndex::may_be_wrong(const AVCodecParameters& header, AVRational time_base) const {
  if (version >= kVersion) return false;
  if (spans.size() > 1 || has_rejected_packet() || changes_configuration ||
      codec == AV_CODEC_ID_VORBIS || codec == AV_CODEC_ID_OPUS ||
      has_stray_timestamp(*this, time_base)) {
    return true;
  }
  return version == 1 &&
         (!allows_duration(duration) || (codec == AV_CODEC_ID_AAC && header.extradata_size == 0));
}

Bytes AudioIndex::to_bytes() const {
  ArchiveWriter archive;
  archive.integer(version);
  archive.integer(static_cast<int>(origin));
  archive.integer(format.sample_rate);
  archive.integer(format.channels);
  archive.integer(format.sample_format);
  write_seconds(archive, format.start_seconds);
  archive.integer(codec);
  archive.integer(samples_per_packet);
  archive.integer(changes_configuration);
  write_seconds(archive, duration);

  (origin == AudioIndexOrigin::kWalk ? write_stretches : write_records)(archive, *this);
  for (int64_t i = 0; i <= packet_count(); ++i) archive.integer(length_of(i));
  archive.integer(std::ssize(irregular));
  for (const IrregularPacket& packet : irregular) {
    archive.integer(packet.packet_index);
    archive.integer(packet.dropped_front);
    archive.integer(packet.dropped_back);
    archive.integer(static_cast<int>(packet.state));
  }
  archive.integer(std::ssize(spans));
  for (const AudioSpan& span : spans) {
    archive.integer(span.length);
    archive.integer(span.sample_rate);
    write_seconds(archive, span.seconds);
  }
  if (version >= 2) {
    archive.integer(std::ssize(layout_packets));
    for (const int64_t packet_index : layout_packets) archive.integer(packet_index);
  }
  return archive.finish();
}

AudioIndex AudioIndex::from_bytes(ByteView data) {
  ArchiveReader archive(data);
  AudioIndex index;
  index.version = read_value(archive, 1, kWalkVersion);
  index.origin = read_value(archive, AudioIndexOrigin::kScan, AudioIndexOrigin::kWalk);
  ArchiveReader::require((index.origin == AudioIndexOrigin::kWalk) ==
                         (index.version == kWalkVersion));
  index.format.sample_rate = read_value(archive, 1, INT_MAX);
  index.format.channels = read_value(archive, 1, kMostChannels);
  index.format.sample_format = read_value(archive, AV_SAMPLE_FMT_U8, AV_SAMPLE_FMT_S64P);
  index.format.start_seconds = read_seconds(archive);
  index.codec = read_value(archive, AV_CODEC_ID_FIRST_AUDIO, AV_CODEC_ID_FIRST_SUBTITLE);
  index.samples_per_packet = archive.integer(0, kLongestPacket);
  index.changes_configuration = archive.integer(0, 1);
  index.duration = read_seconds(archive);
  read_packets(archive, index);
  read_spans(archive, index);
  if (index.version >= 2) read_layout_packets(archive, index);
  archive.finish();
  return index;
}

}  // namespace avdec
