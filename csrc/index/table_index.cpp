// An index from an MP4's sample table, without reading more than the first packets.
#include <algorithm>

#include "index/builders.h"
#include "index/clock.h"
#include "index/first_frame.h"
#include "index/packet_reader.h"
#include "index/table_check.h"

namespace avdec {
namespace {

// The head is checked until both minimums are met, or the maximum is.
constexpr int32_t kFewestCheckedPackets = 8;
constexpr int64_t kFewestCheckedBytes = 128 * 1024;
constexpr int64_t kMostCheckedBytes = 512 * 1024;
constexpr int64_t kLargestTimestamp = int64_t{1} << 60;

// Codecs for which MP4 demands one shown frame in each sample.
constexpr AVCodecID kTableCodecs[] = {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC,   AV_CODEC_ID_AV1,
                                      AV_CODEC_ID_VP9,  AV_CODEC_ID_PRORES, AV_CODEC_ID_MJPEG,
                                      AV_CODEC_ID_DNXHD};

bool is_plain(const StreamHeader& header) {
  const Mp4Track* track = header.mp4_track;
  return track && track->edit_count <= 1 && track->description_count == 1 && !track->is_encrypted &&
         std::ranges::count(kTableCodecs, header.codec->codec_id);
}

// Adds a frame whose ticks are still its pts. Fails where the order is in doubt.
bool insert_in_order(VideoIndex& index, FrameEntry frame) {
  index.frames.push_back(frame);
  auto place = index.frames.end() - 1;
  int depth = 0;
  for (; place != index.frames.begin() && place[-1].ticks >= frame.ticks; --place) {
    if (place[-1].ticks == frame.ticks || ++depth > kDeepestReordering) return false;
    *place = place[-1];
  }
  *place = frame;
  index.reorder_depth = std::max(index.reorder_depth, depth);
  return true;
}

// FFmpeg has applied the edit list to its entries, but keeps their pts to itself.
bool read_samples(AVStream& stream, const StreamHeader& header, const Input& input,
                  VideoIndex& index) {
  const Mp4Track& track = *header.mp4_track;
  const auto entry = [&](int i) { return *ff::avformat_index_get_entry(&stream, i); };
  const int count = ff::avformat_index_get_entries_count(&stream);
  input.limits().check_index_entries(count);
  const std::optional<uint32_t> first = count > 0 ? track.sample_at(entry(0).pos) : std::nullopt;
  if (!first || track.sample_at(entry(count - 1).pos) != *first + count - 1) return false;
  const std::optional<std::vector<int64_t>> offsets = track.pts_offsets(*first, count);
  if (!offsets) return false;

  std::vector<int32_t> key_packets{0};
  index.packets.reserve(count);
  index.frames.reserve(count);
  for (int32_t i = 0; i < count; ++i) {
    const AVIndexEntry sample = entry(i);
    if (sample.size <= 0 || sample.pos < 0 || sample.pos > input.size() - sample.size ||
        sample.timestamp < -kLargestTimestamp || sample.timestamp > kLargestTimestamp) {
      return false;
    }
    const int64_t pts = sample.timestamp + (*offsets)[i];
    index.packets.push_back({sample.pos, pts, sample.size, 0});
    if (sample.flags & AVINDEX_KEYFRAME) key_packets.push_back(i);
    if (!(sample.flags & AVINDEX_DISCARD_FRAME) && !insert_in_order(index, {pts, i, i})) {
      return false;
    }
  }
  // Frames shown before the first packet's may or may not be decodable.
  if (index.frames.empty() || index.frames[0].ticks < index.packets[0].timestamp) return false;

  index.link_packets();
  for (const int32_t packet_index : key_packets) {
    const auto shown_from = std::ranges::lower_bound(
        index.frames, index.packets[packet_index].timestamp, {}, &FrameEntry::ticks);
    index.add_start(packet_index, shown_from - index.frames.begin());
  }
  const int32_t last = index.frames.back().packet_index;
  const int64_t duration = last + 1 < count ? entry(last + 1).timestamp - entry(last).timestamp
                                            : track.last_sample_duration;
  index.last_duration_ticks = duration > 0 ? duration : frame_period_ticks(header);
  index.time_base = header.time_base;
  index.first_pts = index.frames[0].ticks;
  for (FrameEntry& frame : index.frames) frame.ticks -= index.first_pts;
  return true;
}

// A muxer that misstates one part of a stream usually does so from the start.
bool check_head(Container& container, const StreamHeader& header, VideoIndex& index) {
  const std::unique_ptr<Classifier> classifier = classifier_for(header);
  if (classifier->allows_fields()) return false;
  PacketReader reader(container, header.stream_index, index);
  TableCheck check(index);
  std::optional<Geometry> geometry;
  int64_t bytes = 0;
  for (int32_t i = 0; i < std::ssize(index.packets); ++i) {
    bytes += index.packets[i].size;
    if (i > 0 && bytes > (i < kFewestCheckedPackets ? kMostCheckedBytes : kFewestCheckedBytes))
      break;
    const PacketFacts facts = classifier->inspect(payload(*reader.read(i)));
    container.input().limits().check_pixels(facts.width, facts.height);
    if (!check.agrees(i, facts)) return false;
    if (i > 0) continue;
    geometry = agreed_geometry(header, facts.width, facts.height);
    if (Bytes data = classifier->headers(); !data.empty()) index.header_sets = {{0, data}};
  }
  if (!geometry) {
    const Owned<AVFrame> first = decode_first_frame(container, header, index);
    if (first->pts != 0) return false;
    geometry = geometry_of(*first);
  }
  index.geometry = *geometry;
  return true;
}

}  // namespace

std::optional<VideoIndex> index_from_table(Container& container, const StreamHeader& header) {
  if (!is_plain(header)) return std::nullopt;
  VideoIndex index;
  std::unique_ptr<Demuxer> demuxer = container.borrow_demuxer(header.stream_index);
  const bool is_read =
      read_samples(demuxer->stream(header.stream_index), header, container.input(), index);
  container.give_back(std::move(demuxer));
  if (!is_read || !check_head(container, header, index)) return std::nullopt;
  return index;
}

}  // namespace avdec
