#include "index/cut_picture.h"

#include <algorithm>

#include "ffmpeg/picture_decoder.h"
#include "index/transport_loss.h"

namespace avdec {
namespace {

constexpr size_t kJunkBytes = 256;

// ITU-T T.81, B.1.1.3: no marker's bytes occur within coded data.
bool lacks_end_of_image(ByteView packet) {
  constexpr uint8_t kStartOfScan = 0xda, kEndOfImage = 0xd9;
  for (size_t at = packet.size(); at >= 2; --at) {
    if (packet[at - 2] != 0xff) continue;
    if (packet[at - 1] == kEndOfImage) return false;
    if (packet[at - 1] == kStartOfScan) return true;
  }
  return false;
}

// Of the picture alone, with gray for its references. Zero if none comes out.
uint64_t hash_with_junk(Input& input, const StreamHeader& header, ByteView headers, ByteView packet,
                        uint8_t junk) {
  PictureDecoder decoder(*header.codec, input.limits(), {.invents_references = true});
  uint64_t hash = 0;
  const auto take = [&](Owned<AVFrame> frame) { hash = hash_pixels(*frame); };
  ++input.stats().packets_decoded;
  std::ignore = decoder.decode(*make_packet({headers, packet, Bytes(kJunkBytes, junk)}), 0, take);
  std::ignore = decoder.drain(take);
  return hash;
}

}  // namespace

bool is_cut_short(Container& container, const StreamHeader& header, const Classifier& classifier,
                  const AVPacket& last_packet) {
  const std::string& format = container.format();
  const ByteView data = payload(last_packet);
  if (header.codec->codec_id == AV_CODEC_ID_MJPEG) {
    return (format == "mjpeg" || format == "jpeg_pipe") && lacks_end_of_image(data);
  }
  if (header.codec->codec_id != AV_CODEC_ID_HEVC) return false;
  const bool may_be_cut =
      format == "hevc" || format == "mpeg" ||
      (format == "mpegts" && !ends_in_padding(container.input(), last_packet.pos));
  if (!may_be_cut) return false;
  // A whole slice marks its own end, so the bytes after it make no difference.
  const auto hash = [&](uint8_t junk) {
    return hash_with_junk(container.input(), header, classifier.headers(), data, junk);
  };
  return hash(0x5a) != hash(0xe3);
}

}  // namespace avdec
