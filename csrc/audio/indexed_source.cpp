#include "audio/indexed_source.h"

#include <utility>

#include "audio/audio_run.h"
#include "audio/audio_scan.h"

namespace avdec {
namespace {

// Whatever has state is moved into a local while it works, so that a throw discards it.
class IndexedSource final : public SampleSource {
 public:
  IndexedSource(Container& container, const StreamHeader& header,
                std::shared_ptr<const AudioIndex> index)
      : container_(container), header_(header), index_(std::move(index)) {}

  AudioFormat format() override {
    if (index_) return index_->format;
    if (!scan_) scan_ = std::make_unique<AudioScan>(container_, header_, /*decodes_all=*/false);
    return scan_->format();
  }

  double duration() override {
    if (index_) return index_->duration;
    format();
    const std::optional<double> stated = scan_->mp4_duration();
    return stated ? *stated : built_index().duration;
  }

  std::vector<AudioSpan> spans() override { return built_index().spans; }

  void read(int64_t first, int64_t count, bool precise, SampleSink& sink) override {
    const int64_t written = decode(first, count, precise, sink);
    if (written == count) return;
    if (index_->origin == AudioIndexOrigin::kDecode) {
      throw Error(ErrorKind::kDamagedMedia, "the audio near sample ", first + written,
                  " decodes to a different length each time");
    }
    run_from_start_.reset();
    finish(std::make_unique<AudioScan>(container_, header_, /*decodes_all=*/true));
    throw PositionsChanged();
  }

  // A sample table is quicker to read again than to store.
  std::shared_ptr<const AudioIndex> index() const override {
    return index_ && index_->origin != AudioIndexOrigin::kSampleTable ? index_ : nullptr;
  }

 private:
  const AudioIndex& built_index() {
    if (!index_) {
      format();
      finish(std::move(scan_));
    }
    return *index_;
  }

  void finish(std::unique_ptr<AudioScan> scan) {
    auto index = std::make_shared<const AudioIndex>(scan->finish());
    const bool needs_demuxer =
        index->origin != AudioIndexOrigin::kSampleTable && index->origin != AudioIndexOrigin::kWalk;
    feed_ = std::make_unique<AudioFeed>(container_, header_.stream_index, *index,
                                        needs_demuxer ? scan->release_demuxer() : nullptr);
    // Not for an index that is shared: its other readers would lack the packets.
    if (index->origin == AudioIndexOrigin::kSampleTable && index->codec == AV_CODEC_ID_AAC) {
      if (std::optional<UsedDecoder> used = scan->release_decoder()) {
        spare_decoder_.emplace(std::move(used->decoder));
        past_of_spare_ = std::move(used->packets);
      }
    }
    index_ = std::move(index);
  }

  // Opening an AAC decoder takes as long as decoding half a second, so the scan's serves the first
  // read. Later ones get the same past, and with it the same noise.
  PacketDecoder open_decoder(const AVCodecParameters& codec, bool must_be_fresh) {
    if (must_be_fresh) return {codec, header_.time_base, container_.input()};
    std::optional<PacketDecoder> decoder = std::move(spare_decoder_);
    spare_decoder_.reset();
    if (!decoder) {
      decoder.emplace(codec, header_.time_base, container_.input());
      const Owned<AVPacket> packet = make_packet();
      for (const Bytes& data : past_of_spare_) {
        std::ranges::copy(data, resize_packet(*packet, data.size()).begin());
        static_cast<void>(decoder->decode(packet.get()));
      }
    }
    decoder->flush();
    return std::move(*decoder);
  }

  // Returns the number of samples written, which falls short only if the index is wrong.
  int64_t decode(int64_t first, int64_t count, bool precise, SampleSink& sink) {
    const AudioIndex& index = built_index();
    const Owned<AVCodecParameters> codec = with_codec(*header_.codec, index.codec);
    const CodecRules rules = rules_for(
        *codec, std::max(index.samples_per_packet, index.length_of(index.packet_of(first))));
    const bool from_start = !rules.can_start_midway || index.changes_configuration ||
                            index.origin == AudioIndexOrigin::kDecode ||
                            (precise && rules.has_state());
    const int64_t written = from_start ? 0 : decode_nearby(*codec, rules, first, count, sink);
    if (written == count) return count;
    return written + decode_from_start(*codec, rules, first + written, count - written, sink);
  }

  // Such a run is never continued. That would make the samples depend on where an earlier call
  // began, because decoders carry noise generators along.
  int64_t decode_nearby(const AVCodecParameters& codec, const CodecRules& rules, int64_t first,
                        int64_t count, SampleSink& sink) {
    // From the first sample, even what an edit hides is decoded: the whole stream is then exact.
    const int64_t start = first == 0 ? 0 : run_up_start(*index_, rules, index_->packet_of(first));
    announce(start, index_->packet_of(first + count - 1) + 1);
    std::unique_ptr<AudioFeed> feed = take_feed();
    PacketDecoder decoder = open_decoder(codec, start == 0 || past_of_spare_.empty());
    state_layout(decoder, start, *feed);
    AudioRun run(*index_, rules, std::move(decoder), start);
    const int64_t written = run.read(first, count, 0, *feed, sink);
    feed_ = std::move(feed);
    return written;
  }

  void announce(int64_t first_packet, int64_t last_packet) {
    const std::span<const PacketRecord> packets = index_->packets;
    const int64_t end = std::min(last_packet + 1, std::ssize(packets));
    if (!container_.input().may_be_remote() || first_packet >= end) return;
    container_.input().announce(byte_ranges_of(packets.subspan(first_packet, end - first_packet)));
  }

  int64_t decode_from_start(const AVCodecParameters& codec, const CodecRules& rules, int64_t first,
                            int64_t count, SampleSink& sink) {
    std::unique_ptr<AudioRun> run = std::move(run_from_start_);
    if (!run || !run->reaches(first)) {
      run = std::make_unique<AudioRun>(*index_, rules, open_decoder(codec, true), 0);
      // A demuxer hands out a new configuration only once.
      if (index_->changes_configuration) feed_.reset();
    }
    std::unique_ptr<AudioFeed> feed = take_feed();
    try {
      const int64_t written = run->read(first, count, kHistoryValues, *feed, sink);
      feed_ = std::move(feed);
      if (written == count) run_from_start_ = std::move(run);
      return written;
    } catch (const DamagedSamples&) {  // a read may go on behind them
      feed_ = std::move(feed);
      run_from_start_ = std::move(run);
      throw;
    }
  }

  // Shows the decoder the last packet before `packet_index` that states the layout, if any does.
  void state_layout(PacketDecoder& decoder, int64_t packet_index, AudioFeed& feed) {
    const auto after = std::ranges::lower_bound(index_->layout_packets, packet_index);
    if (after == index_->layout_packets.begin()) return;
    const Owned<AVPacket> packet = make_packet();
    feed.read(after[-1], after[-1], *packet);
    static_cast<void>(decoder.decode(packet.get()));
    decoder.flush();
  }

  std::unique_ptr<AudioFeed> take_feed() {
    if (feed_) return std::move(feed_);
    return std::make_unique<AudioFeed>(container_, header_.stream_index, *index_, nullptr);
  }

  Container& container_;
  const StreamHeader& header_;
  std::unique_ptr<AudioScan> scan_;
  std::shared_ptr<const AudioIndex> index_;
  std::unique_ptr<AudioFeed> feed_;
  std::unique_ptr<AudioRun> run_from_start_;
  std::optional<PacketDecoder> spare_decoder_;
  std::vector<Bytes> past_of_spare_;
};

}  // namespace

std::unique_ptr<SampleSource> open_indexed_source(Container& container, const StreamHeader& header,
                                                  std::shared_ptr<const AudioIndex> index) {
  if (index && index->origin == AudioIndexOrigin::kWalk && !container.trusts_sample_tables()) {
    index.reset();
  }
  return std::make_unique<IndexedSource>(container, header, std::move(index));
}

}  // namespace avdec
