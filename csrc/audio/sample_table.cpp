#include "audio/sample_table.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "audio/codec_rules.h"
#include "audio/flac_frames.h"
#include "audio/opus_packets.h"
#include "audio/packet_decoder.h"

namespace avdec {
namespace {

// Opus lengths are multiples of 120, so durations that came through a millisecond clock still tell.
constexpr int kOpusDurationTolerance = 59;
// 44.1 and 48 kHz, the nearest rates, differ by more than one part in this many.
constexpr int kRateToleranceParts = 16;
// For a remote file, where each look may be a request.
constexpr int kFewLooks = 8;
constexpr int kHeadBytes = 5;
// Heads that lie this close cost less to read together.
constexpr int kDenseSpacingBytes = 400;
constexpr int kAc3PaddingBytes = 2;
constexpr int kOpusStride = 32;
constexpr int kOpusSignsInRow = 6;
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

// What its head says of a packet's length and format.
uint64_t length_code(AVCodecID codec, ByteView head) {
  switch (codec) {
    case AV_CODEC_ID_OPUS:
      return opus_packet_length(head).value_or(0);
    case AV_CODEC_ID_ALAC:
      return head[2] & 0x1c;  // whether it states a length of its own, and its depth
    case AV_CODEC_ID_AC3:
    case AV_CODEC_ID_EAC3:
      return head[4] & 0xf0;  // the rate, and E-AC-3's number of blocks
    default:
      return big_endian(head.data(), 4) & 0x001e0c00;  // MPEG's version, layer and rate
  }
}

}  // namespace

double count_shown_samples(AVStream& stream, int pcm_block_bytes, int64_t usual_length) {
  double count = 0;
  for (int i = 0; const AVIndexEntry* entry = ff::avformat_index_get_entry(&stream, i); ++i) {
    if (entry->flags & AVINDEX_DISCARD_FRAME) continue;
    count += static_cast<double>(pcm_block_bytes ? entry->size / pcm_block_bytes : usual_length);
  }
  return count;
}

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
  if (!table.is_one_clip(codec, static_cast<int>(head.packets.size()) - 1, input))
    return std::nullopt;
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

// Looks for what durations do not show: a packet of another length than the packet `first`, or a
// join. The last packet gets decoded.
bool SampleTable::is_one_clip(const AVCodecParameters& codec, int first, Input& input) const {
  const AVCodecID id = codec.codec_id;
  if (id == AV_CODEC_ID_AAC || pcm_block_bytes_) return true;
  if (id == AV_CODEC_ID_FLAC) {
    const auto start = parse_flac_frame_header(head_of(0, input));
    const auto last = parse_flac_frame_header(head_of(size_ - 1, input));
    return start && last &&
           last->number - start->number ==
               (size_ - 1) * (start->counts_samples ? usual_length_ : 1);
  }
  // AC-3's frames are all of one size, so the table shows a packet that has several.
  const bool is_ac3 = id == AV_CODEC_ID_AC3 || id == AV_CODEC_ID_EAC3;
  for (int i = first; is_ac3 && i + 1 < size_; ++i) {
    if (std::abs(entry(i).size - entry(first).size) > kAc3PaddingBytes) return false;
  }
  const int step = !input.may_be_remote() && !is_ac3 ? 1 : std::max(1, size_ / kFewLooks);
  const uint64_t code = length_code(id, head_of(first, input));
  if (input.may_be_remote()) {
    std::vector<ByteRange> heads;
    for (int i = first + 1; i + 1 < size_; i += step) {
      const int64_t position = std::min(entry(i).pos, input.size());
      heads.push_back({position, position + static_cast<int64_t>(kHeadBytes)});
    }
    input.announce(heads);
  }
  Bytes window;
  int64_t window_position = 0;
  for (int i = first + 1; i + 1 < size_; i += step) {
    const int64_t position = entry(i).pos;
    if (position < window_position ||
        position + kHeadBytes > window_position + std::ssize(window)) {
      const bool is_dense = step == 1 && std::abs(entry(i + 1).pos - position) < kDenseSpacingBytes;
      window.assign(is_dense ? 8 * kDenseSpacingBytes : kHeadBytes, 0);
      input.read_at(window_position = position, window);
    }
    if (length_code(id, ByteView(window).subspan(position - window_position)) != code) return false;
  }
  return id != AV_CODEC_ID_OPUS || !has_more_opus_streams(codec, input);
}

bool SampleTable::has_more_opus_streams(const AVCodecParameters& codec, Input& input) const {
  const OpusStreams streams(extradata_of(codec));
  const auto has_sign = [&](int i) {
    return streams.sign_of_more(input.read(entry(i).pos, entry(i).size)).has_value();
  };
  const int step = !input.may_be_remote() ? kOpusStride : std::max(kOpusStride, size_ / kFewLooks);
  for (int i = size_ - kOpusSignsInRow; i >= 0; i -= step) {
    if (std::ranges::all_of(std::views::iota(i, i + kOpusSignsInRow), has_sign)) return true;
  }
  return false;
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
