#include "audio/descriptions.h"

#include <algorithm>

#include "demux/mp4_boxes.h"

namespace avdec {
namespace {

struct Description {
  std::string_view codec;
  ByteView content;  // without the reference to the data
};

const Mp4Track* track_of(const StreamHeader& header) {
  return header.mp4_track ? header.mp4_track : header.fragmented_track;
}

// The first, which FFmpeg takes the codec from, and the others that samples may name.
std::vector<Description> descriptions_in_use(const Mp4Track& track, bool is_fragmented) {
  using mp4::child;
  const ByteView box = child(child(child(child(track.content, "mdia"), "minf"), "stbl"), "stsd");
  const auto after_head = [](ByteView data) {
    return data.subspan(std::min<size_t>(8, data.size()));
  };
  const mp4::Table chunks(track.chunk_layout, 12);
  std::vector<uint64_t> numbers{1};
  for (size_t i = 0; i < chunks.count; ++i) numbers.push_back(chunks.get(i, 8));
  std::ranges::sort(numbers);
  std::vector<Description> descriptions;
  uint64_t number = 0;
  mp4::for_each_box(after_head(box), [&](std::string_view codec, ByteView content) {
    if (std::ranges::binary_search(numbers, ++number) || is_fragmented) {
      descriptions.push_back({codec, after_head(content)});
    }
  });
  return descriptions;
}

bool is_told_by_extradata(AVCodecID codec) {
  return codec == AV_CODEC_ID_AAC || codec == AV_CODEC_ID_ALAC || codec == AV_CODEC_ID_FLAC ||
         codec == AV_CODEC_ID_OPUS || codec == AV_CODEC_ID_VORBIS;
}

bool is_told_by_packets(AVCodecID codec) {
  return codec == AV_CODEC_ID_MP2 || codec == AV_CODEC_ID_MP3 || codec == AV_CODEC_ID_AC3 ||
         codec == AV_CODEC_ID_EAC3;
}

}  // namespace

bool has_several_descriptions(const StreamHeader& header) {
  return track_of(header) && track_of(header)->description_count > 1;
}

void check_descriptions(const StreamHeader& header, AVStream& stream) {
  if (!has_several_descriptions(header)) return;
  const Mp4Track& track = *track_of(header);
  const std::vector<Description> used = descriptions_in_use(track, header.fragmented_track);
  // The demuxer finds a packet's description by counting packets, which an edit upsets. It never
  // looks at the one that a fragment names.
  const bool hands_on_extradata =
      header.mp4_track && track.edit_count <= 1 &&
      ff::avformat_index_get_entries_count(&stream) == int64_t{track.sample_count};
  const AVCodecID codec = header.codec->codec_id;
  const bool follows =
      is_told_by_packets(codec) || (is_told_by_extradata(codec) && hands_on_extradata);
  for (const Description& description : used) {
    if (description.codec == used[0].codec &&
        (follows || std::ranges::equal(description.content, used[0].content))) {
      continue;
    }
    throw Error(ErrorKind::kDamagedMedia,
                "the audio track changes to another sample description, which cannot be followed");
  }
}

}  // namespace avdec
