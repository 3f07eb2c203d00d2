#include "audio/wav_source.h"

#include <algorithm>

#include "audio/codec_rules.h"
#include "audio/packet_decoder.h"
#include "audio/wav_header.h"

namespace avdec {
namespace {

// Small enough to stay in the cache from the read to the conversion.
constexpr int kLocalPacketBytes = 32 * 1024;
constexpr int kRemotePacketBytes = 4 * 1024 * 1024;
constexpr uint64_t kDtsSyncWords[] = {0x7ffe8001, 0xfe7f0180, 0x1fffe800, 0xff1f00e8};

class WavSource final : public SampleSource {
 public:
  WavSource(Input& input, const StreamHeader& header, const WavLayout& layout)
      : input_(input), header_(header), layout_(layout) {}

  AudioFormat format() override {
    return {header_.codec->sample_rate, header_.codec->ch_layout.nb_channels,
            PacketDecoder(*header_.codec, header_.time_base, input_).sample_format(), 0.0};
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
    const int64_t step = std::max(1, packet_bytes / layout_.block_bytes);
    PacketDecoder decoder(*header_.codec, header_.time_base, input_);
    const Owned<AVPacket> packet = make_packet();
    for (int64_t done = 0; done < count; done += step) {
      const int64_t size = std::min(step, count - done);
      input_.read_at(layout_.data_position + (first + done) * layout_.block_bytes,
                     resize_packet(*packet, size * layout_.block_bytes));
      if (!decoder.decode(packet.get()) || decoder.sample_count() != size) {
        throw Error(ErrorKind::kDamagedMedia, "the WAV header does not describe its samples");
      }
      for (const Owned<AVFrame>& frame : decoder.frames()) sink.write(*frame, 0, frame->nb_samples);
    }
  }

 private:
  int64_t length() const { return layout_.data_bytes / layout_.block_bytes; }

  Input& input_;
  const StreamHeader& header_;
  WavLayout layout_;
  int64_t next_sample_ = 0;
};

}  // namespace

std::unique_ptr<SampleSource> open_wav_source(Container& container, const StreamHeader& header) {
  const int block_bytes = pcm_block_bytes(*header.codec);
  if (container.format() != "wav" || !block_bytes || header.codec->sample_rate <= 0) return nullptr;
  const std::optional<WavLayout> layout = read_wav_header(container.input());
  if (!layout || layout->block_bytes != block_bytes) return nullptr;
  // DTS from a disc is labelled as PCM. The demuxer finds that out once it reads.
  const Bytes head = container.input().read(layout->data_position, 4);
  if (std::ranges::count(kDtsSyncWords, big_endian(head.data(), static_cast<int>(head.size()))))
    return nullptr;
  return std::make_unique<WavSource>(container.input(), header, *layout);
}

}  // namespace avdec
