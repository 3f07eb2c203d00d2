// The input is a Matroska file.
#include "demux/matroska_blocks.h"

#include <cstdlib>

#include "demux/matroska_segments.h"
#include "ffmpeg/classifier_choice.h"
#include "index/packet_skimmer.h"
#include "memory_input.h"

using namespace avdec;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const ByteView file(data, size);
  Input input = memory_input(file);
  ReadWindow window(input);
  PacketSkimmer skimmer(window);
  const auto classifier = make_classifier(size % 2 ? AV_CODEC_ID_VP9 : AV_CODEC_ID_AV1, false);
  visit_video_blocks(window, [&](const MatroskaBlock& block) {
    const ByteView packet =
        skimmer.skim(block.payload_position, block.payload_bytes, *classifier, 128);
    skimmer.read_rest();
    if (!std::ranges::equal(packet, file.subspan(block.payload_position, block.payload_bytes))) {
      std::abort();
    }
    return true;
  });
  MatroskaSegments segments(input);
  for (std::optional<int64_t> start = 0; start; start = segments.start_after(*start)) {
    const FileView view = segments.part_at(*start).view;
    if (view.find_end && view.find_end(*start, file.subspan(*start)) <= *start) std::abort();
  }
  return 0;
}
