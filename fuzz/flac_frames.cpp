// The input is a FLAC file. Its frames are found and decoded, each after its checksum has been put
// right. The fastest kernels must give what the portable ones do.
#include <algorithm>
#include <cstdlib>

#include "audio/flac_decoder.h"
#include "audio/flac_map.h"
#include "image/kernels.h"
#include "memory_input.h"

using namespace avdec;

namespace {

// Zeros behind a right checksum keep it right, so the frame may end in any of them.
Bytes with_checksum(ByteView frame) {
  Bytes mended(frame.begin(), frame.end() - 2);
  uint32_t crc = 0;
  for (const uint8_t byte : mended) {
    crc ^= byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = crc << 1 ^ (crc & 0x8000 ? 0x18005 : 0);
  }
  mended.insert(mended.end(), {static_cast<uint8_t>(crc >> 8), static_cast<uint8_t>(crc)});
  mended.resize(mended.size() + 64);
  return mended;
}

// Empty for a frame that is declined.
std::vector<Bytes> decode(const std::vector<Bytes>& frames, const FlacStreamInfo& stream,
                          const FlacKernels& kernels) {
  FlacDecoder decoder(stream, kernels);
  std::vector<int> lengths;
  for (const Bytes& frame : frames) {
    const std::optional<FlacFrameHeader> header = parse_flac_frame_header(frame);
    if (header && decoder.has_room() && decoder.add(frame, *header))
      lengths.push_back(header->length);
  }
  decoder.finish();
  std::vector<Bytes> samples(lengths.size());
  for (int i = 0; i < std::ssize(lengths); ++i) {
    std::array<uint8_t*, kFlacLanes> planes;
    const int bytes = lengths[i] * stream.channels * (decoder.is_deep() ? 4 : 2);
    if (decoder.get(i, planes)) samples[i].assign(planes[0], planes[0] + bytes);
  }
  return samples;
}

const FlacKernels& kernels_named(const char* name) {
  Kernels named{};
  named.name = name;
  return flac_kernels_for(named);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input = memory_input({data, size});
  const std::optional<FlacLayout> layout = read_flac_header(input);
  if (!layout) return 0;
  const FlacStreamInfo stream = parse_stream_info(layout->stream_info);
  ReadWindow window(input);
  const std::optional<FlacMap> map = FlacMap::survey(window, stream, layout->frames_position);
  if (!map) return 0;
  for (const int64_t sample : {map->length() / 3, map->length() - 1}) {
    const std::optional<FlacFrame> frame = map->frame_with(window, sample);
    if (frame && frame->end_sample() <= sample) std::abort();
  }

  std::vector<Bytes> frames;
  for (auto frame = map->frame_with(window, 0); frame && frames.size() < kFlacLanes;) {
    const int64_t position = frame->position;
    frame = map->frame_after(window, *frame);
    const int64_t end = frame ? frame->position : input.size();
    if (end - position > 2) frames.push_back(with_checksum({data + position, data + end}));
  }
  const std::vector<Bytes> wanted = decode(frames, stream, kPortableFlacKernels);
#ifdef __x86_64__
  const char* fastest = __builtin_cpu_supports("avx2") ? "avx2" : "sse4";
#else
  const char* fastest = "neon";
#endif
  if (decode(frames, stream, kernels_named(fastest)) != wanted) std::abort();
  return 0;
}
