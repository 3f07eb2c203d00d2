#include "audio/codec_rules.h"

#include <algorithm>
#include <string_view>

#include "audio/flac_frames.h"
#include "audio/opus_packets.h"

namespace avdec {
namespace {

constexpr int kMp3ReservoirBytes = 511;
constexpr int kAacFrameLength = 1024;
// SBR and parametric stereo stay off until their next header, which encoders repeat within 1 s.
constexpr int kSbrRunUpPackets = 32;
// Opus converges gradually: 80 ms, the format's advice, leaves errors of 0.14.
constexpr int kOpusRunUpSamples = 48'000;
// Without SILK, the slowest state is that of the pitch filter, which loses at least a quarter in 21
// ms. A tone of 47 Hz at full scale is then off by 0.0003.
constexpr int kCeltRunUpSamples = 28'800;
// FFmpeg resamples SILK frames, which delays them by under 2.5 ms.
constexpr int kOpusLag = 120;

bool is_block_adpcm(AVCodecID codec) {
  return codec == AV_CODEC_ID_ADPCM_IMA_WAV || codec == AV_CODEC_ID_ADPCM_MS;
}

// Main and LTP predict from all earlier frames, and USAC has few independent ones.
bool aac_settles(const AVCodecParameters& codec) {
  constexpr int kMain = 1, kLongTermPrediction = 4, kEscape = 31, kEnhancedLowDelay = 39;
  if (codec.extradata_size < 2) {
    return codec.profile != AV_PROFILE_AAC_MAIN && codec.profile != AV_PROFILE_AAC_LTP;
  }
  int object_type = codec.extradata[0] >> 3;
  if (object_type == kEscape) object_type = 32 + (big_endian(codec.extradata, 2) >> 5 & 63);
  return object_type != kMain && object_type != kLongTermPrediction &&
         (object_type < kEscape || object_type == kEnhancedLowDelay);
}

uint64_t with_size(uint64_t header_bits, ByteView packet) {
  return header_bits << 32 | packet.size();
}

// The size is part of the shape because a parser joins junk, such as a tag, to a frame.
std::optional<uint64_t> mpeg_audio_shape(ByteView packet) {
  if (packet.size() < 4 || big_endian(packet.data(), 2) >> 5 != 0x7ff) return std::nullopt;
  return with_size(big_endian(&packet[1], 2), packet);
}

std::optional<uint64_t> ac3_shape(ByteView packet) {
  if (packet.size() < 6 || big_endian(packet.data(), 2) != 0x0b77) return std::nullopt;
  return with_size(big_endian(&packet[4], 2), packet);
}

std::optional<uint64_t> aac_shape(ByteView packet, bool has_config) {
  const bool is_adts = packet.size() >= 7 && big_endian(packet.data(), 2) >> 4 == 0xfff;
  if (!is_adts) return has_config ? std::optional<uint64_t>(0) : std::nullopt;
  const uint64_t header = big_endian(packet.data(), 7);
  if ((header >> 13 & 0x1fff) != packet.size()) return std::nullopt;
  return (header >> 30) << 2 | (header & 3);  // the fixed part, and the number of blocks
}

std::optional<uint64_t> flac_shape(ByteView packet) {
  const std::optional<FlacFrameHeader> header = parse_flac_frame_header(packet);
  if (!header) return std::nullopt;
  return uint64_t{header->format} << 32 | header->length;
}

std::optional<uint64_t> alac_shape(ByteView packet) {
  const bool states_length = packet.size() < 3 || packet[2] & 0x10;
  return states_length ? std::nullopt : std::optional<uint64_t>(0);
}

}  // namespace

CodecRules rules_for(const AVCodecParameters& codec, int64_t samples_per_packet) {
  using enum PacketLengths;
  switch (codec.codec_id) {
    case AV_CODEC_ID_AAC:
      return {.can_start_midway = aac_settles(codec),
              .run_up_packets = samples_per_packet > kAacFrameLength ? kSbrRunUpPackets : 4,
              .lengths = kConstant};
    case AV_CODEC_ID_MP1:
    case AV_CODEC_ID_MP2:
    case AV_CODEC_ID_MP3:
      return {.can_start_midway = true,
              .run_up_packets = 2,
              .run_up_bytes = kMp3ReservoirBytes,
              .lengths = kConstant};
    case AV_CODEC_ID_AC3:
    case AV_CODEC_ID_EAC3:
      return {.can_start_midway = true, .run_up_packets = 2, .lengths = kConstant};
    case AV_CODEC_ID_OPUS:
      return {.can_start_midway = true,
              .run_up_samples = kOpusRunUpSamples,
              .lengths = kUsuallyConstant,
              .largest_lag = kOpusLag,
              .short_run_up_samples = kCeltRunUpSamples,
              .settles_quickly = OpusStreams(extradata_of(codec)).is_one() ? &is_celt : nullptr};
    case AV_CODEC_ID_VORBIS:
      return {.can_start_midway = true, .run_up_packets = 2};
    case AV_CODEC_ID_FLAC:
    case AV_CODEC_ID_ALAC:
      return {.can_start_midway = true, .lengths = kUsuallyConstant};
    default:
      if (pcm_block_bytes(codec) || is_block_adpcm(codec.codec_id)) {
        return {.can_start_midway = true};
      }
      // The run-up only says how far back damage counts.
      return {.run_up_packets = 2};
  }
}

bool has_rate_only_in_header(const AVCodecParameters& codec) {
  const AVCodecID id = codec.codec_id;
  return (id == AV_CODEC_ID_AAC && codec.extradata_size >= 2) || id == AV_CODEC_ID_VORBIS ||
         id == AV_CODEC_ID_ALAC || id == AV_CODEC_ID_WMAV1 || id == AV_CODEC_ID_WMAV2 ||
         pcm_block_bytes(codec) || is_block_adpcm(id);
}

int pcm_block_bytes(const AVCodecParameters& codec) {
  const std::string_view name = ff::avcodec_get_name(codec.codec_id);
  const int bits = ff::av_get_exact_bits_per_sample(codec.codec_id);
  const int channels = codec.ch_layout.nb_channels;
  if (!name.starts_with("pcm_") || name.ends_with("planar") || channels > UINT16_MAX) return 0;
  return std::max(0, bits / 8 * channels);
}

// ISO/IEC 14496-3, tables 1.A.5 and 4.85.
bool states_aac_layout(ByteView packet) {
  constexpr int kProgramConfigElement = 5;
  const bool is_adts = packet.size() >= 7 && big_endian(packet.data(), 2) >> 4 == 0xfff;
  const size_t header_bytes = !is_adts ? 0 : packet[1] & 1 ? 7 : 9;
  return packet.size() > header_bytes && packet[header_bytes] >> 5 == kProgramConfigElement;
}

PacketShapes::PacketShapes(const AVCodecParameters& codec)
    : codec_(codec), is_sized_by_bytes_(pcm_block_bytes(codec) || is_block_adpcm(codec.codec_id)) {
  if (codec.codec_id == AV_CODEC_ID_VORBIS && codec.extradata_size > 0) {
    vorbis_.reset(ff::av_vorbis_parse_init(codec.extradata, codec.extradata_size));
  }
}

std::optional<uint64_t> PacketShapes::shape_of(ByteView packet) {
  switch (codec_.codec_id) {
    case AV_CODEC_ID_AAC:
      return aac_shape(packet, codec_.extradata_size > 0);
    case AV_CODEC_ID_MP1:
    case AV_CODEC_ID_MP2:
    case AV_CODEC_ID_MP3:
      return mpeg_audio_shape(packet);
    case AV_CODEC_ID_AC3:
    case AV_CODEC_ID_EAC3:
      return ac3_shape(packet);
    case AV_CODEC_ID_OPUS:
      return has_text(packet, 0, "Opus") ? std::nullopt : opus_packet_length(packet);
    case AV_CODEC_ID_VORBIS:
      return vorbis_shape(packet);
    case AV_CODEC_ID_FLAC:
      return flac_shape(packet);
    case AV_CODEC_ID_ALAC:
      return alac_shape(packet);
    default:
      return is_sized_by_bytes_ ? std::optional<uint64_t>(packet.size()) : std::nullopt;
  }
}

std::optional<uint64_t> PacketShapes::vorbis_shape(ByteView packet) {
  if (!vorbis_) return std::nullopt;
  const int length =
      ff::av_vorbis_parse_frame(vorbis_.get(), packet.data(), static_cast<int>(packet.size()));
  return length > 0 ? std::optional<uint64_t>(length) : std::nullopt;
}

}  // namespace avdec
