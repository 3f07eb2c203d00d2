#include "audio/descriptions.h"

#include <set>

#include "demux/mp4_boxes.h"

namespace avdec {
namespace {

const Mp4Track* track_of(const StreamHeader& header) {
  return header.mp4_track ? header.mp4_track : header.fragmented_track;
}

}  // namespace

bool has_several_descriptions(const StreamHeader& header) {
  return track_of(header) && track_of(header)->description_count > 1;
}

void check_descriptions(const StreamHeader& header) {
  if (!has_several_descriptions(header)) return;
  const Mp4Track& track = *track_of(header);
  const mp4::Table chunks(track.chunk_layout, 12);
  std::set<uint64_t> used_numbers{1};
  for (size_t i = 0; i < chunks.count; ++i) used_numbers.insert(chunks.get(i, 8));
  std::set<std::string_view> codecs;
  uint64_t number = 0;
  mp4::for_each_box(track.descriptions.subspan(8), [&](std::string_view codec, ByteView) {
    if (used_numbers.contains(++number) || header.fragmented_track) codecs.insert(codec);
  });
  if (codecs.size() < 2) return;
  throw Error(ErrorKind::kDamagedMedia,
              "the audio track changes to another sample description with a different codec, which "
              "avdec cannot decode; re-encode the audio with one codec");
}

}  // namespace avdec
