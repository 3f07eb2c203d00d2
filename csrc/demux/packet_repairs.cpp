#include "demux/packet_repairs.h"

#include <algorithm>
#include <new>

#include "ffmpeg/versions.h"

namespace avdec {
namespace {

// The side data begins with the samples to drop from the start and from the end, in four bytes
// each.
constexpr size_t kSkipSamplesBytes = 10;

void drop_start(AVPacket& packet, int sample_count) {
  if (sample_count <= 0) return;
  size_t size = 0;
  uint8_t* counts = ff::av_packet_get_side_data(&packet, AV_PKT_DATA_SKIP_SAMPLES, &size);
  if (size < kSkipSamplesBytes) {
    counts = ff::av_packet_new_side_data(&packet, AV_PKT_DATA_SKIP_SAMPLES, kSkipSamplesBytes);
    if (!counts) throw std::bad_alloc();
  }
  for (int i = 0; i < 4; ++i) counts[i] = static_cast<uint8_t>(sample_count >> 8 * i);
}

void clear_skip_count(AVPacket& packet, size_t offset) {
  size_t size = 0;
  uint8_t* counts = ff::av_packet_get_side_data(&packet, AV_PKT_DATA_SKIP_SAMPLES, &size);
  if (size >= kSkipSamplesBytes) std::fill_n(counts + offset, 4, 0);
}

void keep_end(AVPacket& packet) {
  clear_skip_count(packet, 4);
}

void take_duration_from_table(AVPacket& packet, AVStream& stream) {
  const int at = ff::av_index_search_timestamp(&stream, packet.dts, AVSEEK_FLAG_ANY);
  const AVIndexEntry* own = ff::avformat_index_get_entry(&stream, at);
  if (!own || own->pos != packet.pos) return;
  const AVIndexEntry* next = ff::avformat_index_get_entry(&stream, at + 1);
  if (next && next->timestamp > packet.dts)
    packet.duration = av_sat_sub64(next->timestamp, packet.dts);
}

}  // namespace

void keep_start(AVPacket& packet) {
  clear_skip_count(packet, 0);
}

void repair_packet(AVPacket& packet, AVStream& stream, std::string_view format, bool is_first) {
  if (format == "mov") {
    const bool is_video = stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO;
    if (ff::kTrimsMp4Sound) keep_end(packet);
    if (ff::kGuessesMp4Durations && is_video) take_duration_from_table(packet, stream);
  } else if (is_first && format == "matroska" && ff::keeps_matroska_priming()) {
    drop_start(packet, stream.codecpar->initial_padding);
  }
}

}  // namespace avdec
