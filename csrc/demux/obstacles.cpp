#include "demux/obstacles.h"

#include <algorithm>
#include <iomanip>

#include "base/error.h"
#include "demux/formats.h"
#include "ffmpeg/versions.h"

namespace avdec {
namespace {

// FFmpeg passes the scrambled packets on, and some of them decode to noise without an error.
bool is_encrypted(Demuxer& demuxer, const AVStream& stream, const Mp4Track* track) {
  return (track && track->is_encrypted) ||
         ff::av_dict_get(stream.metadata, "enc_key_id", nullptr, 0) ||  // Matroska and WebM
         ff::av_dict_get(demuxer.context().metadata, "ASF_Protection_Type", nullptr, 0);
}

// RFC 9649, 2.7: the flags of the extended header.
bool is_animated_webp(Input& input) {
  const Bytes head = input.read(0, 21);
  return head.size() == 21 && has_text(head, 12, "VP8X") && head[20] & 0x02;
}

std::string name_of(const AVCodecParameters& codec) {
  if (codec.codec_id != AV_CODEC_ID_NONE) return ff::avcodec_get_name(codec.codec_id);
  std::string letters;
  for (int i = 0; i < 4; ++i) letters += static_cast<char>(codec.codec_tag >> 8 * i);
  if (std::ranges::all_of(letters, [](char c) { return c >= ' ' && c <= '~'; })) {
    return concatenate("with the tag '", letters, "'");
  }
  return concatenate("with the tag 0x", std::hex, std::setw(4), std::setfill('0'), codec.codec_tag);
}

}  // namespace

std::string find_obstacle(Input& input, Demuxer& demuxer, const AVStream& stream,
                          const Mp4Track* track) {
  const AVCodecParameters& codec = *stream.codecpar;
  if (codec.codec_type != AVMEDIA_TYPE_VIDEO && codec.codec_type != AVMEDIA_TYPE_AUDIO) return {};
  const char* kind = ff::av_get_media_type_string(codec.codec_type);
  if (is_encrypted(demuxer, stream, track)) {
    return concatenate("the ", kind, " stream is encrypted (DRM); decrypt the file first");
  }
  if (demuxer.format() == "webp_pipe" && is_animated_webp(input)) {
    return "this FFmpeg cannot decode an animated WebP" + ff::advice_on_newer_av("animated WebP");
  }
  if (!ff::avcodec_find_decoder(codec.codec_id)) {
    const std::string name = name_of(codec);
    return concatenate("there is no decoder for the ", kind, " codec ", name,
                       ff::advice_on_newer_av(codec.codec_tag ? name : header_text(input)));
  }
  return {};
}

}  // namespace avdec
