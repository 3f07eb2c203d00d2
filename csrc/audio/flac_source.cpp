#include "audio/flac_source.h"

#include <algorithm>

#include "audio/flac_decoder.h"
#include "audio/flac_map.h"
#include "audio/packet_decoder.h"
#include "image/kernels.h"

namespace avdec {
namespace {

constexpr size_t kRemoteFlacReadBytes = 16 * 1024;

ReadWindow flac_window_on(Input& input) {
  return ReadWindow(input,
                    input.is_local() ? ReadWindow::kShortestReadBytes : kRemoteFlacReadBytes);
}

// RFC 9639, sections 8.6.2 and 9.1.3.
AVChannelLayout flac_speakers(const AVChannelLayout& stated, int channels) {
  if (stated.order == AV_CHANNEL_ORDER_NATIVE && stated.nb_channels == channels) return stated;
  constexpr uint64_t kMasks[] = {AV_CH_LAYOUT_MONO,    AV_CH_LAYOUT_STEREO,  AV_CH_LAYOUT_SURROUND,
                                 AV_CH_LAYOUT_QUAD,    AV_CH_LAYOUT_5POINT0, AV_CH_LAYOUT_5POINT1,
                                 AV_CH_LAYOUT_6POINT1, AV_CH_LAYOUT_7POINT1};
  return {AV_CHANNEL_ORDER_NATIVE, channels, {kMasks[channels - 1]}, nullptr};
}

// What is left of a read.
struct WantedSamples {
  int64_t next;
  int64_t end;
  SampleSink& sink;

  void take(const FlacFrame& frame, const AVFrame* decoded) {
    if (!decoded) throw_damaged(frame.end_sample());
    const int64_t count = std::min(end, frame.end_sample()) - next;
    sink.write(*decoded, static_cast<int>(next - frame.first_sample), static_cast<int>(count));
    next += count;
  }

  [[noreturn]] void throw_damaged(int64_t damage_end) const {
    throw DamagedSamples(next, damage_end, "the FLAC frame with sample ", next, " is damaged");
  }
};

class FlacSource final : public SampleSource {
 public:
  FlacSource(Input& input, const StreamHeader& header, const FlacStreamInfo& stream, FlacMap map)
      : input_(input), header_(header), stream_(stream), map_(std::move(map)) {}

  // False if the last frame is cut or damaged.
  bool learn_format(ReadWindow& window) {
    const FlacFrame& last = map_.last_frame();
    if (FlacDecoder::supports(stream_) && is_described_by(last.header, stream_) &&
        map_.ends_with_checksum()) {
      format_ = {stream_.sample_rate, stream_.channels,
                 stream_.bits > 16 ? AV_SAMPLE_FMT_S32 : AV_SAMPLE_FMT_S16, 0.0};
      return true;
    }
    const AVFrame* decoded = decode_by_ffmpeg(window, last);
    if (!decoded) return false;
    format_ = {decoded->sample_rate, decoded->ch_layout.nb_channels,
               static_cast<AVSampleFormat>(decoded->format), 0.0};
    return true;
  }

  AudioFormat format() override { return format_; }

  double duration() override {
    return static_cast<double>(map_.length()) * av_q2d({1, format_.sample_rate});
  }

  std::vector<AudioSpan> spans() override { return {{0, map_.length(), format_.sample_rate, 0.0}}; }

  void read(int64_t first, int64_t count, bool, SampleSink& sink) override {
    input_.stats().seeks += first != next_sample_;
    next_sample_ = first + count;
    WantedSamples wanted{first, first + count, sink};
    ReadWindow window = flac_window_on(input_);
    static const FlacKernels& kernels = flac_kernels_for(*usable_kernels().front());
    FlacDecoder decoder(stream_, kernels);
    std::optional<FlacFrame> frame = map_.frame_with(window, first);
    if (frame) announce(*frame, wanted.end);
    while (wanted.next < wanted.end) {
      if (!frame || frame->first_sample > wanted.next) {
        wanted.throw_damaged(frame ? frame->first_sample : map_.length());
      }
      if (read_batch(window, decoder, frame, wanted)) continue;
      wanted.take(*frame, decode_by_ffmpeg(window, *frame));
      frame = map_.frame_after(window, *frame);
    }
  }

 private:
  // By the file's mean rate, and an eighth more.
  void announce(const FlacFrame& first, int64_t end_sample) {
    const double share = static_cast<double>(end_sample - first.first_sample) / map_.length();
    const auto bytes = static_cast<int64_t>(std::min(1.125 * share, 1.0) * input_.size());
    const ByteRange range{first.position, first.position + bytes};
    input_.announce({&range, 1});
  }

  // Decodes as many frames as fill the decoder's lanes, and moves `frame` behind them. False if
  // the decoder declines the first.
  bool read_batch(ReadWindow& window, FlacDecoder& decoder, std::optional<FlacFrame>& frame,
                  WantedSamples& wanted) {
    std::array<FlacFrame, kFlacLanes> batch;
    int count = 0;
    for (int64_t sample = wanted.next;
         decoder.has_room() && frame && frame->first_sample <= sample;) {
      const std::optional<size_t> bytes = decoder.add(
          window.view(frame->position, decoder.most_bytes_of(frame->header)), frame->header);
      if (!bytes) break;
      batch[count++] = *frame;
      sample = frame->end_sample();
      frame = sample < wanted.end ? map_.frame_after(window, *frame, *bytes) : std::nullopt;
    }
    decoder.finish();
    input_.stats().packets_decoded += count;

    AVFrame view{};
    std::array<uint8_t*, kFlacLanes> planes;
    view.format = decoder.is_deep() ? AV_SAMPLE_FMT_S32P : AV_SAMPLE_FMT_S16P;
    view.ch_layout = flac_speakers(header_.codec->ch_layout, stream_.channels);
    view.extended_data = planes.data();
    for (int i = 0; i < count; ++i) {
      wanted.take(batch[i], decoder.get(i, planes) ? &view : decode_by_ffmpeg(window, batch[i]));
    }
    return count > 0;
  }

  // Null if the frame is damaged. Whatever follows it before the next is ignored.
  const AVFrame* decode_by_ffmpeg(ReadWindow& window, const FlacFrame& frame) {
    const std::optional<FlacFrame> next = map_.frame_after(window, frame);
    const int64_t limit = next ? next->position : input_.size();
    const int64_t size = std::min(limit - frame.position, kLargestFlacFrameBytes);
    const Owned<AVPacket> packet = make_packet();
    std::ranges::copy(window.view(frame.position, size), resize_packet(*packet, size).begin());
    if (!ffmpeg_) ffmpeg_.emplace(*header_.codec, header_.time_base, input_);
    static_cast<void>(ffmpeg_->decode(packet.get()));
    const auto frames = ffmpeg_->frames();
    return !frames.empty() && frames[0]->nb_samples == frame.header.length ? frames[0].get()
                                                                           : nullptr;
  }

  Input& input_;
  const StreamHeader& header_;
  FlacStreamInfo stream_;
  FlacMap map_;
  AudioFormat format_;
  std::optional<PacketDecoder> ffmpeg_;
  int64_t next_sample_ = 0;
};

}  // namespace

std::unique_ptr<SampleSource> open_flac_source(Container& container, const StreamHeader& header) {
  const std::optional<FlacLayout>& layout = container.flac();
  if (!layout || container.format() != "flac") return nullptr;
  const FlacStreamInfo stream = parse_stream_info(layout->stream_info);
  ReadWindow window = flac_window_on(container.input());
  std::optional<FlacMap> map = FlacMap::survey(window, stream, layout->frames_position);
  if (!map) return nullptr;
  auto source = std::make_unique<FlacSource>(container.input(), header, stream, *std::move(map));
  return source->learn_format(window) ? std::move(source) : nullptr;
}

}  // namespace avdec
