#include "audio/stream_walk.h"

#include <algorithm>
#include <cmath>

#include "audio/stamps.h"
#include "audio/stretch_reader.h"
#include "demux/matroska_walk.h"
#include "demux/ogg_walk.h"

namespace avdec {
namespace {

// About a second, which is the least that a read of Opus decodes.
constexpr int64_t kLeastStretchPackets = 48;
// The index is sized for the whole file once this many packets have shown their usual size.
constexpr size_t kPacketsBeforeEstimate = 4096;
constexpr size_t kPreSkipOffset = 10;  // RFC 7845, section 5.1
constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;

// These take every packet in order, and give its length in samples, or 0 if only FFmpeg can tell.
struct OpusLengths {
  int operator()(ByteView packet) const { return streams.length_if_sound(packet); }

  OpusStreams streams;
};

struct VorbisLengths {
  int operator()(ByteView packet) {
    const std::optional<VorbisSetup::Block> block = setup->block_of(packet);
    if (!block) return 0;
    const int previous = std::exchange(previous_length, block->length);
    // FFmpeg's parser believes the packet, and its decoder does not. They differ at a join.
    if (previous && block->previous_length && block->previous_length != previous) return 0;
    return (previous + block->length) / 4;
  }

  const VorbisSetup* setup;
  int previous_length = 0;
};

template <typename Lengths>
class Count {
 public:
  // A timestamp may be `tolerance_seconds` away from the count of samples.
  Count(Input& input, const StreamHead& head, Lengths lengths, double tolerance_seconds)
      : input_(input),
        head_(head),
        lengths_(lengths),
        misfits_(head.misfits),
        samples_per_tick_(av_q2d(head.time_base) * head.index.format.sample_rate),
        tolerance_samples_(tolerance_seconds * head.index.format.sample_rate),
        sample_count_(head.index.spans.back().length) {}

  // `timestamp_offset` turns stored ticks into FFmpeg's, unless the first packet shows how.
  std::optional<WalkedStream> run(PacketWalk& walk, int64_t timestamp_offset) {
    PacketBatch batch;
    if (!walk.next(batch)) return std::nullopt;
    if (const int64_t ticks = batch.packets[0].ticks; ticks != kNoTicks) {
      timestamp_offset = head_.index.packets[0].timestamp - ticks;
    }
    zero_sample_ = static_cast<double>(timestamp_offset) * samples_per_tick_ -
                   head_.index.format.start_seconds * head_.index.format.sample_rate;
    do {
      if (!add(batch)) return std::nullopt;
    } while (walk.next(batch));
    const std::optional<WalkEnd> end = walk.end();
    if (!end || !misfits_.finish().empty() || !finish(*end)) return std::nullopt;
    walked_.last_timestamp += timestamp_offset;
    return std::move(walked_);
  }

 private:
  int64_t packet_count() const { return std::ssize(walked_.first_samples); }

  bool is_on_time(int64_t ticks, int64_t sample) const {
    return std::abs(static_cast<double>(ticks) * samples_per_tick_ + zero_sample_ -
                    static_cast<double>(sample)) <= tolerance_samples_;
  }

  bool add(const PacketBatch& batch) {
    const std::span<const WalkedPacket> packets = batch.packets;
    const int64_t first_own = packet_count() + static_cast<int64_t>(batch.carried_count);
    input_.limits().check_index_entries(packet_count() + std::ssize(packets));
    make_room(batch);
    last_packet_.assign(packets.back().data.begin(), packets.back().data.end());
    if (!add(packets.first(batch.carried_count))) return false;
    std::vector<PacketStretch>& stretches = walked_.stretches;
    if (stretches.empty() || first_own - stretches.back().first_packet >= kLeastStretchPackets) {
      if (!stretches.empty()) stretches.back().checksum = std::exchange(checksum_, {}).value();
      stretches.push_back({batch.position, first_own, 0});
    }
    return add(packets.subspan(batch.carried_count));
  }

  // Growing step by step would touch twice the memory, and page faults are a good part of the cost.
  void make_room(const PacketBatch& batch) {
    std::vector<int64_t>& samples = walked_.first_samples;
    const size_t needed = samples.size() + batch.packets.size() + 2;
    if (needed <= samples.capacity() || samples.size() < kPacketsBeforeEstimate) return;
    const double share = static_cast<double>(batch.position) / static_cast<double>(input_.size());
    const double factor = std::clamp(1.125 / share, 1.25, 256.0);
    samples.reserve(static_cast<size_t>(static_cast<double>(needed) * factor));
  }

  bool add(std::span<const WalkedPacket> packets) {
    for (; !packets.empty() && packet_count() < std::ssize(head_.index.packets);
         packets = packets.subspan(1)) {
      if (!add_packet_of_head(packets[0])) return false;
    }
    misfits_.add(packets);
    const int64_t first_packet = packet_count();
    walked_.first_samples.resize(first_packet + packets.size());
    int64_t* const first_samples = walked_.first_samples.data() + first_packet;
    // In locals, which no store to the index can alias.
    Lengths lengths = lengths_;
    int64_t sample = sample_count_;
    StretchChecksum checksum = checksum_;
    Stamped latest = latest_;
    for (int64_t i = 0; i < std::ssize(packets); ++i) {
      const auto [data, ticks] = packets[i];
      const int length = lengths(data);
      if (length != last_length_ && !note_length(length, data)) return false;
      if (ticks != kNoTicks) {
        if (!is_on_time(ticks, sample)) return false;
        latest = {ticks, first_packet + i, std::max(latest.highest_ticks, ticks)};
      }
      checksum.add(data);
      first_samples[i] = sample;
      sample += length;
    }
    lengths_ = lengths;
    sample_count_ = sample;
    checksum_ = checksum;
    latest_ = latest;
    return true;
  }

  bool add_packet_of_head(const WalkedPacket& packet) {
    const int64_t packet_index = packet_count();
    checksum_.add(packet.data);
    walked_.first_samples.push_back(head_.index.first_samples[packet_index]);
    return std::ssize(packet.data) == head_.index.packets[packet_index].size &&
           lengths_(packet.data) > 0;
  }

  [[gnu::noinline]] bool note_length(int length, ByteView packet) {
    last_length_ = length;
    if (!std::ranges::count(known_lengths_, length)) {
      known_lengths_.push_back(length);
      walked_.examples.emplace_back(packet.begin(), packet.end());
    }
    return length > 0;
  }

  bool finish(const WalkEnd& end) {
    // FFmpeg has rules of its own for a stream of one page.
    if (latest_.ticks == kNoTicks || latest_.ticks < latest_.highest_ticks) return false;
    std::vector<int64_t>& samples = walked_.first_samples;
    const int64_t latest_sample = samples[latest_.packet_index];
    if (end.end_ticks == kNoTicks) {
      walked_.last_timestamp = latest_.ticks + ticks_into_lace(end.lace_ticks);
      const int64_t count = packet_count() - latest_.packet_index;
      walked_.last_duration_ticks = end.lace_ticks - end.lace_ticks * (count - 1) / count;
      if (end.padding_nanoseconds < 0 || end.padding_nanoseconds > kNanosecondsPerSecond) {
        return false;
      }
      walked_.padding =
          (end.padding_nanoseconds * head_.stated_sample_rate + kNanosecondsPerSecond / 2) /
          kNanosecondsPerSecond;
    } else if (end.cuts_at_end_ticks) {  // Ogg's ticks are samples
      walked_.last_timestamp = latest_.ticks + samples.back() - latest_sample;
      walked_.padding = std::max<int64_t>(0, walked_.last_timestamp + last_length_ - end.end_ticks);
      walked_.last_duration_ticks = last_length_ - walked_.padding;
    } else {
      if (!is_on_time(end.end_ticks, sample_count_)) return false;
      walked_.last_timestamp = end.end_ticks - last_length_;
    }
    if (walked_.padding >= last_length_) return false;
    walked_.stretches.back().checksum = checksum_.value();
    if (walked_.stretches.back().first_packet == packet_count()) walked_.stretches.pop_back();
    samples.insert(samples.end(), 2, sample_count_ - walked_.padding);
    walked_.examples.push_back(std::move(last_packet_));
    return true;
  }

  // Where FFmpeg puts the last packet of the last block.
  int64_t ticks_into_lace(int64_t lace_ticks) const {
    const std::span<const int64_t> starts =
        std::span(walked_.first_samples).subspan(latest_.packet_index);
    const int64_t count = std::ssize(starts);
    if (lace_ticks >= count) return lace_ticks * (count - 1) / count;
    double ticks = 0;
    for (int64_t i = 1; i < count; ++i) {
      ticks += std::floor(static_cast<double>(starts[i] - starts[i - 1]) / samples_per_tick_);
    }
    return static_cast<int64_t>(ticks);
  }

  // The last packet that states its time.
  struct Stamped {
    int64_t ticks = kNoTicks;
    int64_t packet_index = 0;
    int64_t highest_ticks = kNoTicks;  // so far
  };

  Input& input_;
  const StreamHead& head_;
  Lengths lengths_;
  MisfitFinder misfits_;
  double samples_per_tick_;
  double tolerance_samples_;
  double zero_sample_ = 0;  // the one that belongs at tick 0
  int64_t sample_count_;
  int last_length_ = -1;
  std::vector<int> known_lengths_;
  Bytes last_packet_;
  Stamped latest_;
  StretchChecksum checksum_;
  WalkedStream walked_;
};

bool is_plain(const AudioIndex& head) {
  const auto is_odd = [](const IrregularPacket& packet) {
    return packet.state != PacketState::kGood || packet.dropped_back > 0;
  };
  return head.spans.size() == 1 && !head.changes_configuration &&
         std::ranges::none_of(head.irregular, is_odd) && head.packets[0].position >= 0 &&
         std::abs(static_cast<double>(head.packets[0].timestamp)) < 0x1p53;
}

}  // namespace

std::optional<WalkedStream> walk_stream(Input& input, const StreamHead& head) {
  const bool is_ogg = head.format == "ogg";
  const bool is_opus = head.index.codec == AV_CODEC_ID_OPUS && head.extradata.size() >= 12;
  const VorbisSetup* vorbis = head.misfits.vorbis_setup();
  const int rate = head.index.format.sample_rate;
  if (!(is_ogg || head.format == "matroska") || !(is_opus || vorbis) || !is_plain(head.index) ||
      (is_ogg && (head.time_base.num != 1 || head.time_base.den != rate))) {
    return std::nullopt;
  }
  ReadWindow window(input);
  const std::unique_ptr<PacketWalk> walk =
      (is_ogg ? walk_ogg : walk_matroska)(window, head.index.packets[0].position);
  if (!walk) return std::nullopt;
  if (is_opus) {
    const auto pre_skip = static_cast<int64_t>(little_endian(&head.extradata[kPreSkipOffset], 2));
    return Count(input, head, OpusLengths{OpusStreams(head.extradata)},
                 kLargestJitterSeconds - kLargestRoundingSeconds)
        .run(*walk, -pre_skip);
  }
  // Any more may be a clip of another rate. FFmpeg misplaces a short block that follows a long one,
  // and so do the copies that it makes.
  const auto [short_length, long_length] = vorbis->block_lengths();
  const double misplaced_seconds = (long_length - short_length) / 4.0 / rate;
  return Count(input, head, VorbisLengths{vorbis},
               std::clamp(misplaced_seconds + av_q2d(head.time_base) * 1.5, kLargestRoundingSeconds,
                          2 * kLargestRoundingSeconds))
      .run(*walk, 0);
}

}  // namespace avdec
