// An index from the headers of every packet, and the two ways to read those.
#include <algorithm>

#include "demux/matroska_blocks.h"
#include "index/builders.h"
#include "index/classifier_for.h"
#include "index/packet_skimmer.h"
#include "index/scan.h"

namespace avdec {
namespace {

// The first packets tell roughly how many a file has.
constexpr int64_t kPacketsToJudgeBy = 2048, kMostExpectedPackets = 1 << 19;

bool may_skim(Container& container) {
  const auto is_video = [](const StreamHeader& header) {
    return header.codec->codec_type == AVMEDIA_TYPE_VIDEO && !header.is_cover_art;
  };
  return container.format() == "matroska" && container.trusts_sample_tables() &&
         container.input().is_local() && std::ranges::count_if(container.streams(), is_video) == 1;
}

// What FFmpeg makes the duration of a packet that has none, or 0 where only it can tell: it guesses
// otherwise for the packets that it has probed, for fields, and on a coarse clock.
int64_t guessed_duration(const Input& input, const StreamHeader& header,
                         const Classifier& classifier) {
  constexpr int64_t kMoreThanProbedBytes = 8 << 20;
  const AVRational stated = header.codec->framerate, tick = header.time_base;
  const bool is_parsed = header.codec->codec_id != AV_CODEC_ID_HEVC;
  const AVRational rate = is_parsed && stated.num > 0 ? stated : header.base_frame_rate;
  if (input.size() < kMoreThanProbedBytes || classifier.allows_fields() || av_q2d(tick) > 0.001 ||
      rate.num <= 0 || rate.den <= 0) {
    return 0;
  }
  return int64_t{rate.den} * tick.den / (int64_t{rate.num} * tick.num);
}

// Gives the scan what the demuxer would, without reading the bulk of the packets.
bool skim_blocks(Input& input, const StreamHeader& header, Scan& scan) {
  const int64_t usual_duration = guessed_duration(input, header, scan.classifier());
  ReadWindow window(input);
  PacketSkimmer skimmer(window);
  const std::function<void()> read_rest = [&] { skimmer.read_rest(); };
  const Owned<AVPacket> packet = make_packet();  // it only points to its data
  int64_t count = 0;
  return visit_video_blocks(window, [&](const MatroskaBlock& block) {
    if (++count == kPacketsToJudgeBy) {
      const int64_t expected = count * (input.size() / block.position + 1);
      scan.expect(std::min(expected + expected / 4, kMostExpectedPackets));
    }
    const ByteView data = skimmer.skim(block.payload_position, block.payload_bytes,
                                       scan.classifier(), kChecksumEdgeBytes);
    packet->data = const_cast<uint8_t*>(data.data());
    packet->size = block.payload_bytes;
    packet->pos = block.position;
    packet->pts = block.pts;
    packet->duration = block.duration > 0 ? block.duration : usual_duration;
    return packet->duration > 0 && scan.add(*packet, read_rest);
  });
}

bool demux_packets(Container& container, int stream_index, size_t most_frames, Scan& scan) {
  const std::unique_ptr<Demuxer> demuxer = container.borrow_demuxer(stream_index);
  Owned<AVPacket> packet = make_packet(), previous = make_packet();
  for (; scan.startable_frame_count() < most_frames; std::swap(packet, previous)) {
    if (!demuxer->read(*packet)) {
      scan.note_end(*previous);
      break;
    }
    if (!scan.add(*packet, [] {})) return false;
  }
  return true;
}

}  // namespace

std::optional<VideoIndex> index_from_scan(Container& container, const StreamHeader& header,
                                          size_t most_frames) {
  std::unique_ptr<Classifier> classifier = classifier_for(header);
  if (!classifier) return std::nullopt;
  if (most_frames == SIZE_MAX && !header.is_cover_art && may_skim(container)) {
    Scan scan(container, header, classifier_for(header));
    if (skim_blocks(container.input(), header, scan)) return scan.finish();
  }
  Scan scan(container, header, std::move(classifier));
  if (!demux_packets(container, header.stream_index, most_frames, scan)) return std::nullopt;
  return scan.finish();
}

}  // namespace avdec
