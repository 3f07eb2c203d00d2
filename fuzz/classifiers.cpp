// The input is a byte that picks the codec, then the extradata and packets, each after its length.
#include <algorithm>
#include <cstdlib>

#include "ffmpeg/classifier_choice.h"

using namespace avdec;

namespace {

// Of the packet's size, with other bytes wherever the classifier says that it will not look.
Bytes only_headers(const Bytes& packet, const Classifier& classifier) {
  Bytes loaded(packet.size());
  std::ranges::transform(packet, loaded.begin(), std::bit_not());
  classifier.load_headers(loaded, [&](ByteView part) {
    const size_t offset = part.data() - loaded.data();
    std::copy_n(packet.begin() + offset, part.size(), loaded.begin() + offset);
  });
  return loaded;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // In the order of CODECS in seeds.py, and then those that need no seed.
  constexpr AVCodecID kCodecs[] = {AV_CODEC_ID_H264,       AV_CODEC_ID_HEVC,  AV_CODEC_ID_AV1,
                                   AV_CODEC_ID_VP8,        AV_CODEC_ID_VP9,   AV_CODEC_ID_MPEG4,
                                   AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_FRAPS, AV_CODEC_ID_MJPEG};
  if (size == 0) return 0;
  const AVCodecID codec = kCodecs[data[0] % std::size(kCodecs)];
  const auto classifier = make_classifier(codec, false), skimming = make_classifier(codec, false);
  ByteView rest(data + 1, size - 1);
  for (int count = 0; rest.size() >= 2; ++count) {
    const size_t length = std::min<size_t>(big_endian(rest.data(), 2), rest.size() - 2);
    const Bytes packet(rest.begin() + 2, rest.begin() + 2 + length);  // so ASan sees an overread
    rest = rest.subspan(2 + length);
    if (count % 16 == 0) {
      classifier->configure(packet);
      skimming->configure(packet);
      continue;
    }
    classifier->glance(at_most(packet, kGlanceBytes), packet.size());
    if (count % 5 == 0) {
      classifier->pass_over();
      skimming->pass_over();
    }
    const PacketFacts facts = classifier->inspect(packet);
    if (facts != skimming->inspect(only_headers(packet, *skimming))) std::abort();
    for (const CodedPicture& picture : facts.pictures) {
      if (picture.offset + picture.size > packet.size()) std::abort();
    }
    if (classifier->headers() != skimming->headers()) std::abort();
    classifier->without_metadata(packet);
  }
  return 0;
}
