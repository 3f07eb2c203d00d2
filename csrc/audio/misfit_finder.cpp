#include "audio/misfit_finder.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"

namespace avdec {
namespace {

// Walking a Vorbis packet takes a third as long as decoding it, so only one in this many is walked
// until one does not fit.
constexpr size_t kVorbisStride = 16;
// A foreign packet seldom fits by chance, and a sound one always does.
constexpr size_t kLeastSigns = 3;
constexpr int kPacketsThatClear = 4;
// With Opus it is the other way round.
constexpr size_t kLeastOpusSigns = 12;

uint64_t hash_of(ByteView data) {
  Hash hash;
  hash.add(data);
  return hash.value();
}

}  // namespace

MisfitFinder::MisfitFinder(const AVCodecParameters& codec)
    : is_alac_(codec.codec_id == AV_CODEC_ID_ALAC) {
  if (codec.codec_id == AV_CODEC_ID_OPUS) opus_.emplace(extradata_of(codec));
  if (codec.codec_id == AV_CODEC_ID_VORBIS) vorbis_ = VorbisSetup::parse(extradata_of(codec));
  if (vorbis_) unchecked_.resize(kVorbisStride);
}

void MisfitFinder::add(ByteView packet) {
  const int64_t packet_index = packet_count_++;
  if (opus_) {
    const std::optional<ByteView> sign = opus_->sign_of_more(packet);
    note(sign ? PacketFit::kForeign : PacketFit::kOwn, packet_index, sign ? hash_of(*sign) : 0);
  } else if (is_alac_) {
    note(alac_fit_of(packet), packet_index, packet_index);
  } else if (vorbis_) {
    unchecked_[unchecked_count_++].assign(packet.begin(), packet.end());
    if (suspect_ || !has_met_own_ || unchecked_count_ == kVorbisStride) catch_up();
  }
}

void MisfitFinder::add(std::span<const WalkedPacket> packets) {
  while (!packets.empty()) {
    // Between two packets of its own that lie this close, Opus has no room for enough signs.
    size_t clear = opus_ && !suspect_ ? std::min(packets.size(), kLeastOpusSigns) : 0;
    while (clear > 0 && opus_->sign_of_more(packets[clear - 1].data)) --clear;
    packet_count_ += static_cast<int64_t>(clear);
    if (clear == 0) add(packets[0].data);
    packets = packets.subspan(std::max<size_t>(clear, 1));
  }
}

// A compressed frame says how many low bytes of each sample it stores apart, which is what makes
// it deeper than 16 bits.
PacketFit MisfitFinder::alac_fit_of(ByteView packet) {
  constexpr int kUncompressed = 0x02, kLowBytes = 0x0c;
  if (packet.size() < 3 || packet[2] & kUncompressed) return PacketFit::kUnclear;
  if (!alac_low_bytes_) alac_low_bytes_ = packet[2] & kLowBytes;
  return alac_low_bytes_ == (packet[2] & kLowBytes) ? PacketFit::kOwn : PacketFit::kForeign;
}

// Walks the latest packet, and unless that fits, also those that were passed over.
void MisfitFinder::catch_up() {
  const auto count = static_cast<int64_t>(std::exchange(unchecked_count_, 0));
  if (count > 1 && vorbis_->fit_of(unchecked_[count - 1]) == PacketFit::kOwn) return;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t packet_index = packet_count_ - count + i;
    note(vorbis_->fit_of(unchecked_[i]), packet_index, packet_index);
  }
}

void MisfitFinder::note(PacketFit fit, int64_t packet_index, uint64_t sign) {
  if (fit == PacketFit::kOwn) {
    has_met_own_ = true;
    if (++own_streak_ >= (opus_ ? 1 : kPacketsThatClear)) end_clip();
  } else if (fit == PacketFit::kForeign) {
    own_streak_ = 0;
    if (signs_.size() < kLeastOpusSigns) signs_.insert(sign);
    if (!suspect_) suspect_ = {packet_index, 0};
    suspect_->end_packet = packet_index + 1;
  }
}

void MisfitFinder::end_clip() {
  if (!suspect_) return;
  if (signs_.size() >= (opus_ ? kLeastOpusSigns : kLeastSigns)) clips_.push_back(*suspect_);
  suspect_.reset();
  signs_.clear();
}

std::vector<ForeignClip> MisfitFinder::finish() {
  if (vorbis_) catch_up();
  end_clip();
  return std::move(clips_);
}

}  // namespace avdec
