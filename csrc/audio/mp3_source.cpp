#include "audio/mp3_source.h"

#include <algorithm>

#include "audio/index_builder.h"
#include "audio/indexed_source.h"
#include "ffmpeg/versions.h"
#include "io/read_window.h"

namespace avdec {
namespace {

// A frame that the decoder rejects loses its place only among those with priming or padding.
constexpr int kFramesWithPriming = 10, kFramesWithPadding = 10;
constexpr int64_t kId3v1Bytes = 128;

AudioFormat mp3_format(const Mp3Layout& layout, const StreamHeader& header) {
  return {layout.first_frame.sample_rate, layout.first_frame.channels, AV_SAMPLE_FMT_FLTP,
          static_cast<double>(header.start_pts) * av_q2d(header.time_base)};
}

// FFmpeg's parser drops a last tag, unless it sees the start of a frame in it.
bool is_end_of_mp3(ReadWindow& window, int64_t position) {
  const ByteView rest = window.view(position, kId3v1Bytes + 1);
  return rest.empty() || (rest.size() == kId3v1Bytes && has_text(rest, 0, "TAG") &&
                          std::ranges::count(rest.first(kId3v1Bytes - 1), 0xff) == 0);
}

// As read_frame_internal() marks it.
int64_t padding_of_frame(const Mp3Layout& layout, int64_t frame_number) {
  const int64_t length = layout.first_frame.length;
  const int64_t end_of_sound =
      layout.stated_frames * length - layout.padding + layout.decoder_delay;
  if (!layout.decoder_delay || frame_number >= layout.stated_frames) return 0;
  return std::clamp<int64_t>((frame_number + 1) * length - end_of_sound, 0, length);
}

class Mp3Source final : public SampleSource {
 public:
  Mp3Source(Container& container, const StreamHeader& header)
      : container_(container), header_(header) {}

  AudioFormat format() override {
    return indexed_ ? indexed_->format() : mp3_format(*container_.mp3(), header_);
  }
  double duration() override { return indexed().duration(); }
  std::vector<AudioSpan> spans() override { return indexed().spans(); }
  void read(int64_t first, int64_t count, bool precise, SampleSink& sink) override {
    indexed().read(first, count, precise, sink);
  }
  std::shared_ptr<const AudioIndex> index() const override {
    return indexed_ ? indexed_->index() : nullptr;
  }

 private:
  SampleSource& indexed() {
    if (!indexed_) {
      indexed_ = open_indexed_source(container_, header_, index_mp3(container_, header_));
    }
    return *indexed_;
  }

  Container& container_;
  const StreamHeader& header_;
  std::unique_ptr<SampleSource> indexed_;
};

}  // namespace

std::shared_ptr<const AudioIndex> index_mp3(Container& container, const StreamHeader& header) {
  Input& input = container.input();
  const Mp3Layout& layout = *container.mp3();
  const Mp3Frame& first = layout.first_frame;
  const int64_t ticks = ff::av_rescale_q(first.length, {1, first.sample_rate}, header.time_base);
  AudioIndexBuilder builder(header.time_base, AudioClock::kNone);
  AudioIndex& index = builder.index();
  index.codec = AV_CODEC_ID_MP3;
  index.format = mp3_format(layout, header);
  index.samples_per_packet = first.length;

  ReadWindow window(input, 64 * 1024);
  AVPacket packet{};
  int64_t position = layout.frames_position;
  for (int64_t number = 0;; ++number) {
    const ByteView data = window.view(position, kLargestMp3FrameBytes);
    const std::optional<Mp3Frame> frame = parse_mp3_frame(data);
    if (!frame) break;
    const bool is_at_an_end =
        number < kFramesWithPriming || number + kFramesWithPadding >= layout.stated_frames;
    if (!frame->has_format_of(first) || frame->bytes > std::ssize(data) ||
        (is_at_an_end && !has_valid_side_info(*frame, data))) {
      return nullptr;
    }
    input.limits().check_index_entries(number + 1);
    packet.data = const_cast<uint8_t*>(data.data());
    packet.size = frame->bytes;
    packet.pos = position;
    packet.pts = number * ticks;
    builder.add(record_of(packet), ticks,
                {.length = first.length,
                 .sample_rate = first.sample_rate,
                 .skip = number == 0 ? layout.priming + layout.decoder_delay : 0,
                 .padding = padding_of_frame(layout, number)});
    position += frame->bytes;
  }
  const bool is_as_stated =
      !layout.stated_frames || layout.stated_frames == std::ssize(index.packets);
  if (!is_as_stated || !builder.has_samples() || !is_end_of_mp3(window, position)) return nullptr;
  builder.end({});
  AudioIndex whole = builder.finish({}, /*has_video=*/false);
  const double stated = static_cast<double>(header.duration_ticks) * av_q2d(header.time_base);
  if (layout.stated_frames && !ff::kPadsMp3Duration && whole.allows_duration(stated)) {
    whole.duration = stated;
  }
  return std::make_shared<const AudioIndex>(std::move(whole));
}

std::unique_ptr<SampleSource> open_mp3_source(Container& container, const StreamHeader& header) {
  return container.mp3() ? std::make_unique<Mp3Source>(container, header) : nullptr;
}

}  // namespace avdec
