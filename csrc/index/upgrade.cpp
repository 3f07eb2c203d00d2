#include "index/upgrade.h"

#include <algorithm>

#include "index/builders.h"
#include "index/classifier_for.h"
#include "index/clip_finder.h"
#include "index/clock.h"
#include "index/first_frame.h"
#include "index/join_check.h"
#include "index/transport_loss.h"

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

// Version 1 took the size from the first packet, though an edit may hide that packet's clip.
bool may_have_other_size(const StreamHeader& header, const VideoIndex& index) {
  return header.mp4_track && index.tier != IndexTier::kDecode &&
         start_for(index.starts, 0).packet_index > 0;
}

bool has_stray_timestamp(const VideoIndex& index) {
  const auto stamp = [&](size_t i) {
    return index.packets[index.frames[i].packet_index].timestamp;
  };
  for (size_t i = 2; i < index.frames.size(); ++i) {
    if (is_stray(stamp(i - 2), stamp(i - 1), stamp(i), index.time_base)) return true;
  }
  return false;
}

// Versions 1 and 2 miscounted some streams that begin in mid-GOP, and gave out frames of others
// that were painted over gray. They also knew nothing of bad fragments, of later headers, and of
// a raw stream's last picture being cut short.
bool may_have_followed_ffmpeg_astray(Container& container, const StreamHeader& header,
                                     const VideoIndex& index) {
  if (index.tier == IndexTier::kTable) return false;
  if (has_stray_timestamp(index)) return true;
  const std::string& format = container.format();
  if (!container.layout().is_plain() || format == "hevc" || format == "mjpeg") return true;
  const AVCodecID codec = header.codec->codec_id;
  if (codec == AV_CODEC_ID_HEVC && format == "mpegts") {
    return !ends_in_padding(container.input(), index.packets.back().position);
  }
  if (codec != AV_CODEC_ID_H264 && !may_paint_over_gray(codec)) return false;
  const Owned<AVPacket> first = make_packet();
  if (!container.borrow_demuxer(header.stream_index)->read(*first)) return true;
  const std::unique_ptr<Classifier> classifier = classifier_for(header);
  return classifier ? !classifier->inspect(payload(*first)).is_start
                    : !(first->flags & AV_PKT_FLAG_KEY);
}

bool is_confirmed(Container& container, const StreamHeader& header, VideoIndex& index) {
  try {
    return index.tier != IndexTier::kTable || confirm_table(container.input(), header, index);
  } catch (const IndexContradicted&) {
    return false;
  }
}

}  // namespace

std::optional<VideoIndex> upgrade_video_index(Container& container, const StreamHeader& header,
                                              const VideoIndex& index) {
  const bool is_current = index.version == kVideoIndexVersion;
  if (is_current && !awaits_join_check(container.input(), header, index)) return std::nullopt;
  const AVCodecID codec = header.codec->codec_id;
  const std::unique_ptr<Classifier> classifier = classifier_for(header);
  const auto rebuild = [&] {
    return build_video_index(container, header, {std::min(index.tier, IndexTier::kScan)});
  };
  // A table of version 1 lacks the sequence key, and costs next to nothing to read again.
  if (index.version == 1 &&
      (index.tier == IndexTier::kTable || may_have_other_size(header, index) ||
       may_miscount(codec, classifier.get(), index))) {
    return rebuild();
  }
  if (!is_current && may_have_followed_ffmpeg_astray(container, header, index)) return rebuild();
  VideoIndex upgraded = index;
  upgraded.version = kVideoIndexVersion;
  if (!is_confirmed(container, header, upgraded)) return rebuild();
  // Version 1 knew no clips.
  const bool may_be_joined = index.headers_change || index.tier == IndexTier::kDecode;
  if (index.version == 1 && may_be_joined && std::ranges::count(kCodecsWithClips, codec)) {
    upgraded.clips = find_clips(container, header, *classifier, index);
  }
  return upgraded;
}

}  // namespace avdec
