#include "index/upgrade.h"

#include <algorithm>

#include "index/builders.h"
#include "index/clip_finder.h"

namespace avdec {
namespace {

constexpr AVCodecID kCodecsWithClips[] = {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_AV1,
                                          AV_CODEC_ID_MPEG2VIDEO};

bool has_leading_frames(const VideoIndex& index) {
  return std::ranges::any_of(index.starts, [&](const StartPoint& start) {
    return start.first_frame_index > 0 &&
           index.frames[start.first_frame_index - 1].packet_index > start.packet_index;
  });
}

// Version 1 took some sound packets for damage, and some that hold no frame for frames. Its scan
// also missed some splices of HEVC at an open GOP.
bool may_miscount(AVCodecID codec, const Classifier* classifier, const VideoIndex& index) {
  if (!index.damage.empty() && (codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC))
    return true;
  if (index.tier == IndexTier::kDecode) return false;
  if (!classifier || codec == AV_CODEC_ID_FRAPS) return true;
  if (codec == AV_CODEC_ID_HEVC && index.tier == IndexTier::kScan && has_leading_frames(index)) {
    return true;
  }
  const int shortest_bytes = classifier->shortest_picture_bytes();
  return std::ranges::any_of(index.frames, [&](const FrameEntry& frame) {
    return index.packets[frame.packet_index].size < shortest_bytes;
  });
}

std::vector<Clip> find_clips(Container& container, const StreamHeader& header,
                             Classifier& classifier, const VideoIndex& index) {
  const std::unique_ptr<Demuxer> demuxer = container.borrow_demuxer(header.stream_index);
  const Owned<AVPacket> packet = make_packet();
  ClipFinder finder(container, header);
  for (int32_t i = 0; i < std::ssize(index.packets) && demuxer->read(*packet); ++i) {
    if (const ByteView data = new_extradata_of(*packet); !data.empty()) classifier.configure(data);
    finder.add(
        i, [&] { return payload(*packet); }, classifier.inspect(payload(*packet)), classifier);
  }
  return finder.clips();
}

}  // namespace

std::optional<VideoIndex> upgrade_video_index(Container& container, const StreamHeader& header,
                                              const VideoIndex& index) {
  if (index.version == kVideoIndexVersion) return std::nullopt;
  const AVCodecID codec = header.codec->codec_id;
  const std::unique_ptr<Classifier> classifier = classifier_for(header);
  // Version 1 took the size from the first packet, though an edit may hide that packet's clip.
  const bool may_have_other_size = header.mp4_track && index.tier != IndexTier::kDecode &&
                                   start_for(index.starts, 0).packet_index > 0;
  if (may_have_other_size || may_miscount(codec, classifier.get(), index)) {
    return build_video_index(container, header, std::min(index.tier, IndexTier::kScan), SIZE_MAX);
  }
  // Version 1 knew no clips.
  const bool may_be_joined = index.headers_change || index.tier == IndexTier::kDecode;
  if (!may_be_joined || !std::ranges::count(kCodecsWithClips, codec)) return std::nullopt;
  VideoIndex upgraded = index;
  upgraded.version = kVideoIndexVersion;
  upgraded.clips = find_clips(container, header, *classifier, index);
  return upgraded;
}

}  // namespace avdec
