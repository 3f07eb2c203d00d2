#include "demux/later_descriptions.h"

#include "bitstream/hevc_syntax.h"

namespace avdec {
namespace {

// Their packets or their extradata state the size or rate, and their decoders are made to heed
// both.
constexpr AVCodecID kSelfDescribingCodecs[] = {
    AV_CODEC_ID_H264,  AV_CODEC_ID_HEVC,       AV_CODEC_ID_AV1,        AV_CODEC_ID_VP8,
    AV_CODEC_ID_VP9,   AV_CODEC_ID_MPEG1VIDEO, AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_MPEG4,
    AV_CODEC_ID_MJPEG, AV_CODEC_ID_PRORES,     AV_CODEC_ID_DNXHD,      AV_CODEC_ID_PNG,
    AV_CODEC_ID_H263,  AV_CODEC_ID_DVVIDEO,    AV_CODEC_ID_AAC,        AV_CODEC_ID_MP2,
    AV_CODEC_ID_MP3,   AV_CODEC_ID_AC3,        AV_CODEC_ID_EAC3,       AV_CODEC_ID_FLAC,
    AV_CODEC_ID_ALAC,  AV_CODEC_ID_OPUS,       AV_CODEC_ID_VORBIS};

// The bytes before each NAL unit, which a decoder learns only once.
int length_bytes_of(const AVCodecParameters& codec) {
  const ByteView data = extradata_of(codec);
  if (codec.codec_id == AV_CODEC_ID_HEVC) return hevc::parse_extradata(data).framing.length_bytes;
  const bool is_boxed = codec.codec_id == AV_CODEC_ID_H264 && data.size() >= 7 && data[0] == 1;
  return is_boxed ? (data[4] & 3) + 1 : 0;
}

}  // namespace

bool can_follow(const AVCodecParameters& first, const AVCodecParameters& later) {
  if (first.codec_id != later.codec_id) return false;
  if (std::ranges::count(kSelfDescribingCodecs, first.codec_id)) {
    return length_bytes_of(first) == length_bytes_of(later);
  }
  return !needs_announcing(first, later) && first.codec_tag == later.codec_tag &&
         first.width == later.width && first.height == later.height &&
         first.bits_per_coded_sample == later.bits_per_coded_sample &&
         first.sample_rate == later.sample_rate &&
         first.ch_layout.nb_channels == later.ch_layout.nb_channels;
}

bool needs_announcing(const AVCodecParameters& before, const AVCodecParameters& later) {
  // FLAC's holds a checksum of each file, and nothing that its frames do not tell.
  return later.codec_id != AV_CODEC_ID_FLAC &&
         !std::ranges::equal(extradata_of(before), extradata_of(later));
}

void announce(AVPacket& packet, ByteView extradata) {
  if (extradata.empty()) return;
  uint8_t* data = ff::av_packet_new_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, extradata.size());
  if (!data) throw std::bad_alloc();
  std::ranges::copy(extradata, data);
}

void make_undecodable(AVPacket& packet) {
  ff::av_packet_free_side_data(&packet);
  std::fill_n(packet.data, packet.size, 0);  // so that no parser takes it for its own codec's
  packet.flags |= kUndecodableFlag;
}

}  // namespace avdec
