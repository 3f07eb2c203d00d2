#include "index/builders.h"

namespace avdec {

VideoIndex build_video_index(Container& container, const StreamHeader& header,
                             IndexRequest request) {
  const size_t most_frames = request.most_frames;
  if (!ff::avcodec_find_decoder(header.codec->codec_id)) {
    throw Error(ErrorKind::kInvalidMedia, "there is no decoder for the video codec ",
                ff::avcodec_get_name(header.codec->codec_id));
  }
  container.input().limits().check_pixels(header.codec->width, header.codec->height);
  std::optional<VideoIndex> index;
  // For the first few frames, a request for each fragment is too much.
  const bool is_table_dear =
      header.fragmented_track && most_frames < SIZE_MAX && !container.input().is_local();
  if (request.lowest_tier <= IndexTier::kTable && !is_table_dear) {
    if ((index = index_from_table(container, header, request))) return *std::move(index);
  }
  container.complete_frame_rates();
  try {
    if (request.lowest_tier <= IndexTier::kScan)
      index = index_from_scan(container, header, most_frames);
  } catch (const IndexContradicted&) {
    // The first packets read differently the second time; a full decode reads them only once.
  }
  return index ? *std::move(index) : index_from_decode(container, header, most_frames);
}

}  // namespace avdec
