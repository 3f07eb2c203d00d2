#include "audio/join_evidence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "audio/packet_decoder.h"

namespace avdec {
namespace {

constexpr int kPacketsNearStart = 4;
constexpr int kTrialPackets = 32;
// Picture and sound of a clip seldom end further apart.
constexpr double kNearSeconds = 0.6;
// Of the energy that follows, the share that an encoder's priming has at most.
constexpr double kQuietShare = 0.02;
// ISO/IEC 14496-3, table 1.18.
constexpr int kAacRates[] = {96000, 88200, 64000, 48000, 44100, 32000,
                             24000, 22050, 16000, 12000, 11025, 8000};

// FFmpeg's encoder names itself in a fill element of its first packet, and of one in 256 after it.
bool names_its_encoder(ByteView packet) {
  constexpr int kFill = 6;
  return packet[0] >> 5 == kFill && (has_text(packet, 2, "Lavc") || has_text(packet, 3, "Lavc"));
}

double energy_of(const PacketDecoder& decoder) {
  double energy = 0;
  for (const Owned<AVFrame>& frame : decoder.frames()) {
    if (frame->format != AV_SAMPLE_FMT_FLTP) continue;
    const auto* samples = reinterpret_cast<const float*>(frame->data[0]);
    energy = std::inner_product(samples, samples + frame->nb_samples, samples, energy);
  }
  return energy;
}

}  // namespace

const StreamHeader* first_video_of(const Container& container) {
  const auto video = std::ranges::find_if(container.streams(), [](const StreamHeader& stream) {
    return stream.codec->codec_type == AVMEDIA_TYPE_VIDEO && !stream.is_cover_art;
  });
  return video == container.streams().end() ? nullptr : &*video;
}

int JoinEvidence::weight_of_start(int64_t packet_index) {
  if (index_.codec == AV_CODEC_ID_AAC) return weight_of_aac_start(packet_index);
  // A clip ends with a packet that is trimmed, or shorter than those before it.
  const int64_t end = std::min(packet_index + kPacketsNearStart, std::ssize(index_.packets) - 1);
  const bool is_vorbis = index_.codec == AV_CODEC_ID_VORBIS;
  for (int64_t i = std::max<int64_t>(packet_index - 2, 2); i < end; ++i) {
    const bool is_short = index_.length_of(i) < index_.length_of(i - 1) &&
                          index_.length_of(i - 1) == index_.length_of(i - 2);
    if (index_.irregularity_of(i).dropped_back > 0 || (is_short && !is_vorbis)) return 2;
  }
  // WMA fills its last packet up, so the lack of a sign says nothing.
  return index_.codec == AV_CODEC_ID_WMAV1 || index_.codec == AV_CODEC_ID_WMAV2;
}

int JoinEvidence::weight_of_aac_start(int64_t packet_index) {
  const int64_t end = std::min(packet_index + kPacketsNearStart, std::ssize(index_.packets));
  PacketDecoder decoder(*header_.codec, header_.time_base, container_.input());
  std::vector<double> energies;
  for (int64_t i = packet_index; i < end; ++i) {
    read(i, end - 1);
    if (names_its_encoder(payload(*packet_))) return 2;
    energies.push_back(decoder.decode(packet_.get()) ? energy_of(decoder) : 0);
  }
  return !energies.empty() && energies[0] < kQuietShare * std::ranges::max(energies);
}

// AAC's bands differ between most rates, though not between 44.1 and 48 kHz.
int JoinEvidence::count_rejected(int64_t first_packet, int64_t end_packet, int sample_rate) {
  if (index_.codec != AV_CODEC_ID_AAC) return 0;
  const Owned<AVCodecParameters> codec = copy_of(*header_.codec);
  if (sample_rate != index_.format.sample_rate) {
    // Section 1.6.2.1: five bits of object type, then four for the rate of the core.
    const bool has_sbr = index_.samples_per_packet > 1024;
    const auto number = std::ranges::find(kAacRates, sample_rate >> has_sbr) - kAacRates;
    uint8_t* configuration = codec->extradata;
    const uint64_t head = big_endian(configuration, 2);
    if (head >> 11 == 31 || (head >> 7 & 15) == 15) return 0;
    if (number == std::ssize(kAacRates)) return kTrialPackets;
    configuration[0] = static_cast<uint8_t>((configuration[0] & 0xf8) | number >> 1);
    configuration[1] = static_cast<uint8_t>((configuration[1] & 0x7f) | (number & 1) << 7);
  }
  PacketDecoder decoder(*codec, header_.time_base, container_.input());
  // From the middle, because the range may have a packet of each neighbour.
  const int64_t length = std::min<int64_t>(kTrialPackets, (end_packet - first_packet) * 3 / 4);
  const int64_t first = (first_packet + end_packet - length + 1) / 2;
  int count = 0;
  for (int64_t i = first; i < first + length; ++i) {
    read(i, first + length - 1);
    count += !decoder.decode(packet_.get()) || decoder.left_bytes_over();
  }
  return count;
}

bool JoinEvidence::has_keyframe_within(double earliest_seconds, double latest_seconds) {
  read_video();
  const auto found = std::ranges::lower_bound(keyframe_seconds_, earliest_seconds);
  return found != keyframe_seconds_.end() && *found <= latest_seconds;
}

bool JoinEvidence::video_ends_near(double seconds) {
  read_video();
  return !keyframe_seconds_.empty() && std::abs(seconds - video_seconds_) < 0.1;
}

double JoinEvidence::video_squeeze_seconds(double at_seconds) {
  read_video();
  const auto from = [&](double seconds) {
    return std::ranges::lower_bound(squeezed_seconds_, seconds);
  };
  return period_seconds_ *
         static_cast<double>(from(at_seconds + kNearSeconds) - from(at_seconds - kNearSeconds));
}

double JoinEvidence::video_seconds() {
  read_video();
  return video_seconds_;
}

void JoinEvidence::read(int64_t packet_index, int64_t last_wanted) {
  if (!feed_)
    feed_ = std::make_unique<AudioFeed>(container_, header_.stream_index, index_, nullptr);
  feed_->read(packet_index, last_wanted, *packet_);
}

// An MP4's table has only the times of decoding, which lie as far apart as those of showing.
void JoinEvidence::read_video() {
  const StreamHeader* video = first_video_of(container_);
  if (std::exchange(has_read_video_, true) || !video) return;
  std::optional<double> first_seconds;
  double latest_seconds = 0, previous_seconds = -INFINITY;
  if (video->frame_rate.num > 0) period_seconds_ = av_q2d(av_inv_q(video->frame_rate));
  const auto add = [&](int64_t timestamp, bool is_key) {
    if (timestamp == AV_NOPTS_VALUE) return;
    double seconds = static_cast<double>(timestamp) * av_q2d(video->time_base);
    if (!first_seconds) first_seconds = seconds;
    seconds -= *first_seconds;
    if (is_key) keyframe_seconds_.push_back(seconds);
    if (std::abs(seconds - std::exchange(previous_seconds, seconds)) < period_seconds_ / 8) {
      squeezed_seconds_.push_back(seconds + *first_seconds - index_.format.start_seconds);
    }
    latest_seconds = std::max(latest_seconds, seconds);
  };
  std::unique_ptr<Demuxer> demuxer = container_.borrow_demuxer(video->stream_index);
  if (container_.format() == "mov") {
    AVStream& stream = demuxer->stream(video->stream_index);
    for (int i = 0; const AVIndexEntry* entry = ff::avformat_index_get_entry(&stream, i); ++i) {
      if (!(entry->flags & AVINDEX_DISCARD_FRAME))
        add(entry->timestamp, entry->flags & AVINDEX_KEYFRAME);
    }
  } else {
    while (demuxer->read(*packet_)) {
      add(packet_->pts != AV_NOPTS_VALUE ? packet_->pts : packet_->dts,
          packet_->flags & AV_PKT_FLAG_KEY);
    }
  }
  video_seconds_ = latest_seconds + period_seconds_;
  container_.give_back(std::move(demuxer));
  std::ranges::sort(keyframe_seconds_);
  std::ranges::sort(squeezed_seconds_);
}

}  // namespace avdec
