// The input is a byte that picks the codec, then the extradata and packets, each after its length.
#include <algorithm>
#include <cstdlib>

#include "bitstream/classifier.h"

using namespace avdec;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // In the order of CODECS in seeds.py, and then those that need no seed.
  constexpr AVCodecID kCodecs[] = {AV_CODEC_ID_H264,       AV_CODEC_ID_HEVC,  AV_CODEC_ID_AV1,
                                   AV_CODEC_ID_VP8,        AV_CODEC_ID_VP9,   AV_CODEC_ID_MPEG4,
                                   AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_FRAPS, AV_CODEC_ID_MJPEG};
  if (size == 0) return 0;
  const auto classifier = make_classifier(kCodecs[data[0] % std::size(kCodecs)], false);
  ByteView rest(data + 1, size - 1);
  for (int count = 0; rest.size() >= 2; ++count) {
    const size_t length = std::min<size_t>(big_endian(rest.data(), 2), rest.size() - 2);
    const Bytes packet(rest.begin() + 2, rest.begin() + 2 + length);  // so ASan sees an overread
    rest = rest.subspan(2 + length);
    if (count % 16 == 0) {
      classifier->configure(packet);
      continue;
    }
    for (const CodedPicture& picture : classifier->inspect(packet).pictures) {
      if (picture.offset + picture.size > packet.size()) std::abort();
    }
    classifier->headers();
    classifier->without_metadata(packet);
  }
  return 0;
}
