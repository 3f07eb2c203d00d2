// An index from an MP4's sample table or fragments, which reads the first packets and a few
// headers.
#include <algorithm>

#include "demux/mp4_fragments.h"
#include "index/builders.h"
#include "index/classifier_for.h"
#include "index/clock.h"
#include "index/first_frame.h"
#include "index/join_check.h"
#include "index/packet_reader.h"
#include "index/table_check.h"

namespace avdec {
namespace {

// The head is checked until both minimums are met, or the maximum is.
constexpr int32_t kFewestCheckedPackets = 8;
constexpr int64_t kFewestCheckedBytes = 128 * 1024;
constexpr int64_t kMostCheckedBytes = 512 * 1024;
constexpr int64_t kFineClockTicks = 16;  // for each frame

// Codecs for which MP4 demands one shown frame in each sample.
constexpr AVCodecID kTableCodecs[] = {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC,   AV_CODEC_ID_AV1,
                                      AV_CODEC_ID_VP9,  AV_CODEC_ID_PRORES, AV_CODEC_ID_MJPEG,
                                      AV_CODEC_ID_DNXHD};

bool is_plain(const StreamHeader& header) {
  const Mp4Track* track = header.mp4_track ? header.mp4_track : header.fragmented_track;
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

// Where joined streams overlap, FFmpeg's muxer squeezes timestamps to one tick apart, and they no
// longer tell the order.
bool has_squeezed_frames(std::span<const FrameEntry> frames) {
  const int64_t mean_ticks = (frames.back().ticks - frames.front().ticks) / std::ssize(frames);
  const auto are_squeezed = [](const FrameEntry& a, const FrameEntry& b) {
    return b.ticks - a.ticks == 1;
  };
  return mean_ticks >= kFineClockTicks &&
         std::ranges::adjacent_find(frames, are_squeezed) != frames.end();
}

// Takes a track's samples in decode order.
class TableBuilder {
 public:
  TableBuilder(const Input& input, int64_t count) : file_bytes_(input.size()) {
    input.limits().check_index_entries(count);
    index_.packets.reserve(count);
    index_.frames.reserve(count);
  }

  bool add(const Mp4Sample& sample) {
    if (sample.size <= 0 || sample.position < 0 || sample.position > file_bytes_ - sample.size)
      return false;
    const auto packet_index = static_cast<int32_t>(index_.packets.size());
    index_.packets.push_back({sample.position, sample.pts, sample.size, 0});
    if (sample.is_key) key_packets_.push_back(packet_index);
    if (sample.is_hidden) return true;
    if (index_.frames.empty() || sample.pts > index_.frames.back().ticks) {
      index_.last_duration_ticks = sample.duration;
    }
    return insert_in_order(index_, {sample.pts, packet_index, packet_index});
  }

  SampleVisitor as_visitor() {
    return [this](std::span<const Mp4Sample> samples) {
      return std::ranges::all_of(samples, [this](const Mp4Sample& one) { return add(one); });
    };
  }

  std::optional<VideoIndex> finish(const StreamHeader& header) {
    // Frames shown before the first packet's may or may not be decodable.
    if (index_.frames.empty() || index_.frames[0].ticks < index_.packets[0].timestamp)
      return std::nullopt;
    if (index_.reorder_depth > 0 && has_squeezed_frames(index_.frames)) return std::nullopt;
    index_.link_packets();
    index_.starts.reserve(key_packets_.size());
    for (const int32_t packet_index : key_packets_) {
      index_.add_start(packet_index, frames_before(packet_index));
    }
    if (index_.last_duration_ticks <= 0) index_.last_duration_ticks = frame_period_ticks(header);
    index_.time_base = header.time_base;
    index_.first_pts = index_.frames[0].ticks;
    for (FrameEntry& frame : index_.frames) frame.ticks -= index_.first_pts;
    return std::move(index_);
  }

 private:
  int32_t frames_before(int32_t packet_index) const {
    if (const int32_t own = index_.frame_of_packet[packet_index]; own >= 0) return own;
    const auto after = std::ranges::lower_bound(
        index_.frames, index_.packets[packet_index].timestamp, {}, &FrameEntry::ticks);
    return after - index_.frames.begin();
  }

  int64_t file_bytes_;
  VideoIndex index_;
  std::vector<int32_t> key_packets_{0};
};

// FFmpeg has applied the edit list to its entries, but keeps their pts to itself.
std::optional<VideoIndex> from_entries(AVStream& stream, const StreamHeader& header,
                                       const Input& input) {
  const Mp4Track& track = *header.mp4_track;
  const auto entry = [&](int i) { return *ff::avformat_index_get_entry(&stream, i); };
  const int count = ff::avformat_index_get_entries_count(&stream);
  TableBuilder builder(input, count);
  const std::optional<uint32_t> first = count > 0 ? track.sample_at(entry(0).pos) : std::nullopt;
  if (!first || track.sample_at(entry(count - 1).pos) != *first + count - 1) return std::nullopt;
  const std::optional<std::vector<int64_t>> offsets = track.pts_offsets(*first, count);
  if (!offsets) return std::nullopt;
  for (int i = 0; i < count; ++i) {
    const AVIndexEntry own = entry(i);
    const int64_t next_dts = entry(std::min(i + 1, count - 1)).timestamp;
    if (std::min(own.timestamp, next_dts) < -kLargestTimestamp ||
        std::max(own.timestamp, next_dts) > kLargestTimestamp ||
        !builder.add(
            {.position = own.pos,
             .size = own.size,
             .pts = own.timestamp + (*offsets)[i],
             .duration = i + 1 < count ? next_dts - own.timestamp : track.last_sample_duration,
             .is_key = (own.flags & AVINDEX_KEYFRAME) != 0,
             .is_hidden = (own.flags & AVINDEX_DISCARD_FRAME) != 0})) {
      return std::nullopt;
    }
  }
  return builder.finish(header);
}

std::optional<VideoIndex> from_fragments(Container& container, const StreamHeader& header) {
  const std::optional<Mp4Fragments> fragments =
      Mp4Fragments::read(container.input(), *container.mp4(), *header.fragmented_track);
  if (!fragments) return std::nullopt;
  TableBuilder builder(container.input(), fragments->sample_count());
  return fragments->visit_samples(builder.as_visitor()) ? builder.finish(header) : std::nullopt;
}

std::optional<VideoIndex> read_samples(Container& container, const StreamHeader& header) {
  if (header.fragmented_track) return from_fragments(container, header);
  if (header.long_track) {
    TableBuilder builder(container.input(), header.mp4_track->sample_count);
    if (header.long_track->visit_samples(builder.as_visitor())) return builder.finish(header);
  }
  std::unique_ptr<Demuxer> demuxer = container.borrow_demuxer(header.stream_index);
  std::optional<VideoIndex> index =
      from_entries(demuxer->stream(header.stream_index), header, container.input());
  container.give_back(std::move(demuxer));
  return index;
}

std::span<const PacketRecord> head_of(const VideoIndex& index) {
  int64_t bytes = 0;
  int32_t count = 0;
  for (; count < std::ssize(index.packets); ++count) {
    bytes += index.packets[count].size;
    const int64_t most = count < kFewestCheckedPackets ? kMostCheckedBytes : kFewestCheckedBytes;
    if (count > 0 && bytes > most) break;
  }
  return std::span(index.packets).first(count);
}

// A muxer that misstates one part of a stream usually does so from the start.
bool check_head(Container& container, const StreamHeader& header, VideoIndex& index) {
  const std::unique_ptr<Classifier> classifier = classifier_for(header);
  if (classifier->allows_fields()) return false;
  const auto shortest = std::ranges::min_element(index.packets, {}, &PacketRecord::size);
  if (shortest->size < classifier->shortest_picture_bytes()) return false;
  PacketReader reader(container, header.stream_index, index);
  TableCheck check(index);
  std::optional<Geometry> geometry;
  const std::span<const PacketRecord> head = head_of(index);
  container.input().announce(byte_ranges_of(head));
  for (int32_t i = 0; i < std::ssize(head); ++i) {
    const PacketFacts facts = classifier->inspect(payload(*reader.read(i)));
    container.input().limits().check_pixels(facts.width, facts.height);
    if (i == 0) index.sequence_key = facts.sequence_key;
    if (!check.agrees(i, facts) || facts.sequence_key != index.sequence_key) return false;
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
  // An edit can hide the end of a clip of another size.
  const int32_t first_start = start_for(index.starts, 0).packet_index;
  if (first_start == 0) return true;
  const PacketFacts facts = classifier->inspect(payload(*reader.read(first_start)));
  return facts.width == 0 || (facts.width == geometry->width && facts.height == geometry->height);
}

}  // namespace

std::optional<VideoIndex> index_from_table(Container& container, const StreamHeader& header,
                                           IndexRequest request) {
  if (!is_plain(header)) return std::nullopt;
  std::optional<VideoIndex> index = read_samples(container, header);
  if (!index || !check_head(container, header, *index)) return std::nullopt;
  index->has_checked_joins = request.has_checked_joins;
  if (request.most_frames == SIZE_MAX && !confirm_table(container.input(), header, *index))
    return std::nullopt;
  return index;
}

bool confirm_table(Input& input, const StreamHeader& header, VideoIndex& index) {
  const AVCodecID codec = header.codec->codec_id;
  const bool may_reorder = codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC;
  if (may_reorder ? !keeps_frames_near(index) : index.reorder_depth > 0) return false;
  if (!awaits_join_check(input, header, index)) return true;
  return index.has_checked_joins = has_no_joins(input, header, index);
}

}  // namespace avdec
