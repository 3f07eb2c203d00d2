#include "audio/wav_source.h"

#include <algorithm>
#include <bit>

#include "audio/codec_rules.h"
#include "audio/packet_decoder.h"
#include "demux/wav_header.h"

namespace avdec {
namespace {

// Small enough to stay in the cache from the read to the conversion.
constexpr int kLocalPacketBytes = 64 * 1024;
constexpr int kRemotePacketBytes = 4 * 1024 * 1024;

// For codecs whose bytes are the samples already, which spares opening a decoder.
AVSampleFormat stored_format_of(AVCodecID codec) {
  static_assert(std::endian::native == std::endian::little);
  switch (codec) {
    case AV_CODEC_ID_PCM_S16LE:
      return AV_SAMPLE_FMT_S16;
    case AV_CODEC_ID_PCM_S32LE:
      return AV_SAMPLE_FMT_S32;
    case AV_CODEC_ID_PCM_F32LE:
      return AV_SAMPLE_FMT_FLT;
    default:
      return AV_SAMPLE_FMT_NONE;
  }
}

class WavSource final : public SampleSource {
 public:
  WavSource(Input& input, const StreamHeader& header, const WavLayout& layout)
      : input_(input),
        header_(header),
        layout_(layout),
        sample_format_(stored_format_of(header.codec->codec_id)) {
    if (sample_format_ != AV_SAMPLE_FMT_NONE) return;
    sample_format_ = decoder_.emplace(*header.codec, header.time_base, input).sample_format();
  }

  AudioFormat format() override {
    return {header_.codec->sample_rate, header_.codec->ch_layout.nb_channels, sample_format_, 0.0};
  }

  double duration() override {
    return static_cast<double>(length()) * av_q2d({1, header_.codec->sample_rate});
  }

  std::vector<AudioSpan> spans() override {
    return {{0, length(), header_.codec->sample_rate, 0.0}};
  }

  void read(int64_t first, int64_t count, bool, SampleSink& sink) override {
    input_.stats().seeks += first != next_sample_;
    next_sample_ = first + count;
    const int packet_bytes = input_.is_local() ? kLocalPacketBytes : kRemotePacketBytes;
    const int64_t step = std::max(1, packet_bytes / layout_.format.block_bytes);
    const Owned<AVPacket> packet = make_packet();
    for (int64_t done = 0; done < count; done += step) {
      const auto size = static_cast<int>(std::min(step, count - done));
      input_.read_at(layout_.data_position + (first + done) * layout_.format.block_bytes,
                     resize_packet(*packet, size * layout_.format.block_bytes));
      write(*packet, size, sink);
    }
  }

 private:
  void write(AVPacket& packet, int size, SampleSink& sink) {
    if (decoder_) {
      if (!decoder_->decode(&packet) || decoder_->frames().size() != 1 ||
          decoder_->sample_count() != size) {
        throw Error(ErrorKind::kDamagedMedia, "the WAV header does not describe its samples");
      }
      return sink.write(*decoder_->frames()[0], 0, size);
    }
    AVFrame view{};
    view.format = sample_format_;
    view.ch_layout = header_.codec->ch_layout;
    view.extended_data = &packet.data;
    sink.write(view, 0, size);
  }

  int64_t length() const { return layout_.data_bytes / layout_.format.block_bytes; }

  Input& input_;
  const StreamHeader& header_;
  WavLayout layout_;
  AVSampleFormat sample_format_;
  std::optional<PacketDecoder> decoder_;
  int64_t next_sample_ = 0;
};

}  // namespace

std::unique_ptr<SampleSource> open_wav_source(Container& container, const StreamHeader& header) {
  const std::optional<WavLayout>& layout = container.pcm_wav();
  if (!layout || layout->format.block_bytes != pcm_block_bytes(*header.codec) ||
      header.codec->sample_rate <= 0 || header.codec->ch_layout.nb_channels > kMostChannels) {
    return nullptr;
  }
  return std::make_unique<WavSource>(container.input(), header, *layout);
}

}  // namespace avdec
