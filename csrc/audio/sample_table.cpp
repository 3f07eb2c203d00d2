#include "audio/sample_table.h"

#include <algorithm>
#include <cmath>

#include "audio/codec_rules.h"
#include "audio/flac_frames.h"
#include "audio/packet_decoder.h"

namespace avdec {
namespace {

// Opus lengths are multiples of 120, so durations that came through a millisecond clock still tell.
constexpr int kOpusDurationTolerance = 59;
// 44.1 and 48 kHz, the nearest rates, differ by more than one part in this many.
constexpr int kRateToleranceParts = 16;
constexpr int kMpegAudioLooks = 8;
// Version, layer and rate.
constexpr uint32_t kMpegAudioFormatBits = 0x001e0c00;
constexpr double kDurationSlackSeconds = 0.1;
constexpr double kLongestPacketsSeconds = 0.3;  // for two, whose lengths no table shows

// Whether the packets that the edit shows take about this long.
bool table_allows_duration(AVStream& stream, double ticks) {
  const auto entry = [&](int i) { return ff::avformat_index_get_entry(&stream, i); };
  int first = 0, last = ff::avformat_index_get_entries_count(&stream) - 1;
  while (first < last && entry(first)->flags & AVINDEX_DISCARD_FRAME) ++first;
  while (first < last && entry(last)->flags & AVINDEX_DISCARD_FRAME) --last;
  if (last - first < 2) return ticks * av_q2d(stream.time_base) < kLongestPacketsSeconds;
  const auto time_of = [&](int i) { return static_cast<double>(entry(i)->timestamp); };
  const double packet_ticks = (time_of(last) - time_of(first)) / (last - first);
  const double rest = ticks - (time_of(last) - time_of(first));
  // Where clips are joined, a muxer squeezes their priming in by giving some packets no time.
  const double unsqueezed_ticks = (time_of(first + 2) - time_of(first + 1)) * (last - first - 1);
  // The edit may begin within the first packet, and the last one has a length of its own.
  return rest >= -packet_ticks && ticks >= unsqueezed_ticks &&
         rest <= packet_ticks + kDurationSlackSeconds / av_q2d(stream.time_base);
}

// By how many samples a packet's duration may differ from the usual. Nothing if it does not matter,
// because no packet can have another length or rate.
std::optional<int> duration_tolerance(AVCodecID codec, PacketLengths lengths,
                                      int64_t usual_length) {
  if (codec == AV_CODEC_ID_OPUS) return kOpusDurationTolerance;
  if (lengths == PacketLengths::kUsuallyConstant) return 0;
  if (codec == AV_CODEC_ID_AAC || lengths == PacketLengths::kVarying) return std::nullopt;
  return static_cast<int>(usual_length / kRateToleranceParts);
}

}  // namespace

std::optional<double> whole_mp4_duration(const StreamHeader& header, AVStream& stream,
                                         int64_t file_bytes) {
  if (!header.mp4_track || header.duration_ticks <= 0) return std::nullopt;
  const AVIndexEntry* last =
      ff::avformat_index_get_entry(&stream, ff::avformat_index_get_entries_count(&stream) - 1);
  if (!last || last->pos > file_bytes - last->size) return std::nullopt;
  const auto ticks = static_cast<double>(header.duration_ticks);
  if (!table_allows_duration(stream, ticks)) return std::nullopt;
  return ticks * av_q2d(header.time_base);
}

std::optional<SampleTable> SampleTable::of(const StreamHeader& header,
                                           const AVCodecParameters& codec, AVStream& stream,
                                           Input& input, const AudioIndex& head,
                                           int64_t usual_length) {
  const Mp4Track* track = header.mp4_track;
  if (!track || track->description_count != 1 || track->edit_count > 1 || track->is_encrypted ||
      head.changes_configuration) {
    return std::nullopt;
  }
  const int block_bytes = pcm_block_bytes(codec);
  const CodecRules rules = rules_for(codec, usual_length);
  if (!rules.can_start_midway || (rules.lengths == PacketLengths::kVarying && !block_bytes)) {
    return std::nullopt;
  }
  SampleTable table(stream, input.size(), block_bytes, usual_length);
  if (!table.count_packets() || !table.starts_with(head, input)) return std::nullopt;
  const std::optional<int> tolerance =
      duration_tolerance(codec.codec_id, rules.lengths, usual_length);
  if (tolerance &&
      !table.has_steady_durations(static_cast<int>(head.packets.size()),
                                  av_q2d(header.time_base) * head.format.sample_rate, *tolerance)) {
    return std::nullopt;
  }
  if (!table.is_one_clip(codec.codec_id, input)) return std::nullopt;
  return table;
}

SampleTable::SampleTable(AVStream& stream, int64_t file_bytes, int pcm_block_bytes,
                         int64_t usual_length)
    : stream_(&stream),
      file_bytes_(file_bytes),
      pcm_block_bytes_(pcm_block_bytes),
      usual_length_(usual_length) {}

SampleTable::Entry SampleTable::at(int packet_index) const {
  const AVIndexEntry& found = entry(packet_index);
  const auto size = static_cast<int32_t>(std::min<int64_t>(found.size, file_bytes_ - found.pos));
  return {{found.pos, found.timestamp, size, 0},
          pcm_block_bytes_ ? size / pcm_block_bytes_ : usual_length_,
          (found.flags & AVINDEX_DISCARD_FRAME) != 0};
}

const AVIndexEntry& SampleTable::entry(int packet_index) const {
  return *ff::avformat_index_get_entry(stream_, packet_index);
}

// False if an entry is no packet.
bool SampleTable::count_packets() {
  const int count = ff::avformat_index_get_entries_count(stream_);
  while (size_ < count) {
    const AVIndexEntry& next = entry(size_);
    if (next.pos < 0 || next.size <= 0) return false;
    if (next.pos >= file_bytes_) break;
    ++size_;
    if (next.size > file_bytes_ - next.pos) break;
  }
  return true;
}

// A parser may cut the samples up anew, and the demuxer may change their bytes.
bool SampleTable::starts_with(const AudioIndex& head, Input& input) const {
  if (size_ <= std::ssize(head.packets)) return false;
  const int last = static_cast<int>(head.packets.size()) - 1;
  const PacketRecord stored = at(last).record;
  const Owned<AVPacket> packet = make_packet();
  input.read_at(stored.position, resize_packet(*packet, stored.size));
  const PacketRecord& demuxed = head.packets.back();
  return stored.position == demuxed.position && stored.size == demuxed.size &&
         record_of(*packet).checksum == demuxed.checksum;
}

Bytes SampleTable::head_of(int packet_index, Input& input) const {
  Bytes head = input.read(entry(packet_index).pos, kLongestFlacHeader);
  head.resize(kLongestFlacHeader);
  return head;
}

// Looks for the joins that durations do not show. FLAC's frame numbers restart, and an MP3 frame of
// half the rate has half the samples.
bool SampleTable::is_one_clip(AVCodecID codec, Input& input) const {
  if (codec == AV_CODEC_ID_FLAC) {
    const auto first = parse_flac_frame_header(head_of(0, input));
    const auto last = parse_flac_frame_header(head_of(size_ - 1, input));
    return first && last &&
           last->number - first->number ==
               (size_ - 1) * (first->counts_samples ? usual_length_ : 1);
  }
  if (codec != AV_CODEC_ID_MP3 && codec != AV_CODEC_ID_MP2) return true;
  const auto format_at = [&](int64_t look) {
    const auto packet_index = static_cast<int>((size_ - 1) * look / kMpegAudioLooks);
    return big_endian(head_of(packet_index, input).data(), 4) & kMpegAudioFormatBits;
  };
  const uint64_t format = format_at(0);
  for (int look = 1; look <= kMpegAudioLooks; ++look) {
    if (format_at(look) != format) return false;
  }
  return true;
}

bool SampleTable::has_steady_durations(int first, double samples_per_tick, int tolerance) const {
  for (int i = first; i + 1 < size_; ++i) {
    const double ticks =
        static_cast<double>(entry(i + 1).timestamp) - static_cast<double>(entry(i).timestamp);
    const double error = ticks * samples_per_tick - static_cast<double>(usual_length_);
    if (std::abs(error) > tolerance + 0.5) return false;
  }
  return true;
}

}  // namespace avdec
