#include "audio/audio_scan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "audio/descriptions.h"
#include "audio/other_rates.h"
#include "audio/sample_table.h"
#include "ffmpeg/versions.h"

namespace avdec {
namespace {

constexpr std::string_view kFormatsWithClock[] = {
    "asf", "flv", "live_flv", "matroska", "mov", "mpeg", "mpegts", "mxf", "nut", "ogg", "wtv"};
constexpr size_t kMostReplayedPackets = 4;
constexpr double kLongestDamageSamples = 1 << 24;

AudioClock clock_of(std::string_view format) {
  if (format == "flac") return AudioClock::kFrameNumbers;
  if (format == "avi") return AudioClock::kChunkCount;
  return std::ranges::count(kFormatsWithClock, format) ? AudioClock::kStored : AudioClock::kNone;
}

bool brings_configuration(const AVPacket& packet, const AVCodecParameters& codec) {
  const ByteView data = new_extradata_of(packet);
  return (!data.empty() && !std::ranges::equal(data, extradata_of(codec))) ||
         ff::av_packet_get_side_data(&packet, AV_PKT_DATA_PARAM_CHANGE, nullptr) ||
         (codec.codec_id == AV_CODEC_ID_VORBIS && has_text(payload(packet), 1, "vorbis"));
}

// FLV states the rate and channels with each packet. These decoders keep the first.
bool is_unheeded_change(const AVPacket& packet, const AVCodecParameters& codec) {
  return (pcm_block_bytes(codec) || codec.codec_id == AV_CODEC_ID_ADPCM_SWF) &&
         ff::av_packet_get_side_data(&packet, AV_PKT_DATA_PARAM_CHANGE, nullptr);
}

// Containers label any layer of MPEG audio as MP3, which a parser corrects only after some frames.
AVCodecID true_codec(Input& input, const AVStream& stream, ByteView first_packet) {
  const bool is_layer_3 =
      first_packet.size() >= 2 && (big_endian(first_packet.data(), 2) & 0xffe6) == 0xffe2;
  if (stream.codecpar->codec_id != AV_CODEC_ID_MP3 || is_layer_3) return stream.codecpar->codec_id;
  Demuxer probed(input);
  probed.probe();
  probed.select(stream.index);
  return probed.stream(stream.index).codecpar->codec_id;
}

}  // namespace

AudioScan::AudioScan(Container& container, const StreamHeader& header, bool decodes_all)
    : container_(container),
      header_(header),
      demuxer_(container.borrow_demuxer(header.stream_index)),
      has_clock_(clock_of(container.format()) != AudioClock::kNone),
      builder_(header.time_base, clock_of(container.format())),
      has_next_(demuxer_->read(*next_)),
      codec_(with_codec(
          *header.codec,
          true_codec(container.input(), demuxer_->stream(header.stream_index), payload(*next_)))),
      // A decoder that cannot start midway cannot pass over packets either.
      decodes_all_(decodes_all || !rules_for(*codec_, 0).can_start_midway),
      decoder_(*codec_, header.time_base, container.input()),
      shapes_(*codec_),
      misfits_(*codec_) {
  check_descriptions(header);
  AudioIndex& index = builder_.index();
  index.origin = decodes_all_ ? AudioIndexOrigin::kDecode : AudioIndexOrigin::kScan;
  index.codec = codec_->codec_id;
  index.format = {codec_->sample_rate, codec_->ch_layout.nb_channels, decoder_.sample_format()};
  while (has_next_ && !builder_.has_samples()) add_next_packet();
  if (builder_.has_samples()) return;
  drain();
  if (index.has_rejected_packet() && usual_.length == 0) {
    throw Error(ErrorKind::kDamagedMedia, "no packet of the audio stream can be decoded");
  }
  const AudioFormat& format = index.format;
  if (format.sample_rate <= 0 || format.channels <= 0 || format.sample_format < 0) {
    throw Error(ErrorKind::kInvalidMedia, "the audio stream has no samples, and states no format");
  }
}

AudioIndex AudioScan::finish() {
  std::optional<WalkedStream> walked = walk();
  AudioIndex index = walked ? builder_.finish(*std::move(walked)) : read_to_end();
  const double stated = stated_duration();
  const bool is_padded = ff::kPadsMp3Duration && container_.format() == "mp3";
  if (stated > 0 && !is_padded && index.allows_duration(stated)) index.duration = stated;
  if (header_.mp4_track) {
    // A priming and a padding may lie between the two.
    const double end = index.spans.back().end_seconds();
    const double margin =
        std::max(kLargestJitterSeconds,
                 2.0 * static_cast<double>(index.samples_per_packet) / index.format.sample_rate);
    const std::optional<double> whole =
        whole_mp4_duration(header_, stream(), container_.input().size());
    index.duration = whole && std::abs(*whole - end) <= margin ? *whole : end;
  }
  return index;
}

// Nothing where FFmpeg's demuxer has to go on.
std::optional<WalkedStream> AudioScan::walk() {
  // Each leap over a picture could cost a request.
  const bool is_scattered = !container_.input().is_local() && first_video_of(container_);
  if (!has_next_ || decodes_all_ || is_scattered || !container_.trusts_sample_tables() ||
      !undecodable_clips_.empty()) {
    return std::nullopt;
  }
  std::optional<WalkedStream> walked =
      walk_stream(container_.input(), {.format = container_.format(),
                                       .index = builder_.index(),
                                       .extradata = extradata_of(*codec_),
                                       .time_base = header_.time_base,
                                       .stated_sample_rate = stream().codecpar->sample_rate,
                                       .misfits = misfits_});
  if (!walked) return std::nullopt;
  // A scan would decode these too, and give one that is rejected another length.
  decoder_saw_previous_ = false;
  const Owned<AVPacket> packet = make_packet();
  for (const Bytes& example : walked->examples) {
    std::ranges::copy(example, resize_packet(*packet, example.size()).begin());
    if (!decoder_.decode(packet.get()) || decoder_.sample_count() == 0) return std::nullopt;
  }
  return walked;
}

AudioIndex AudioScan::read_to_end() {
  if (has_next_ && !decodes_all_ && add_sample_table()) has_next_ = false;
  if (has_next_ && !decodes_all_) {
    walker_ = FrameWalker::after(*next_, container_, header_, stated_duration() > 0);
    is_walking_ = walker_ != nullptr;
  }
  while (has_next_) add_next_packet();
  drain();
  builder_.end(*drained_);
  if (container_.format() == "mpegts") {
    for (const TransportLoss& loss : find_transport_losses(container_.input(), stream().id,
                                                           builder_.index(), builder_.stamps())) {
      builder_.note_loss(loss);
    }
  }
  return builder_.finish(foreign_clips(), first_video_of(container_) != nullptr);
}

std::vector<ForeignClip> AudioScan::foreign_clips() {
  const AudioIndex& index = builder_.index();
  if (first_unheeded_change_) return {{*first_unheeded_change_, std::ssize(index.packets)}};
  if (index.changes_configuration || !undecodable_clips_.empty()) return undecodable_clips_;
  std::vector<ForeignClip> clips = misfits_.finish();
  if (index.spans.size() == 1 && has_rate_only_in_header(*codec_)) {
    JoinEvidence evidence(container_, header_, index);
    std::ranges::copy(
        find_other_rates(index, builder_.stamps(), av_q2d(header_.time_base), evidence),
        std::back_inserter(clips));
  }
  return clips;
}

std::optional<double> AudioScan::mp4_duration() {
  const std::optional<double> whole =
      whole_mp4_duration(header_, stream(), container_.input().size());
  if (!whole) return std::nullopt;
  const AudioIndex& head = builder_.index();
  const double counted =
      count_shown_samples(stream(), pcm_block_bytes(*codec_), head.samples_per_packet) /
      head.format.sample_rate;
  return std::abs(*whole - counted) <= kLargestJitterSeconds ? whole : std::nullopt;
}

// 0 where FFmpeg has only estimated one.
double AudioScan::stated_duration() const {
  const std::string& format = container_.format();
  const bool has_xing_header = format == "mp3" && demuxer_->context().duration_estimation_method ==
                                                      AVFMT_DURATION_FROM_STREAM;
  const bool is_stored = has_xing_header || format == "flac" || format == "ogg" || format == "avi";
  if (!is_stored || header_.duration_ticks <= 0) return 0;
  return static_cast<double>(header_.duration_ticks) * av_q2d(header_.time_base);
}

std::optional<UsedDecoder> AudioScan::release_decoder() {
  if (!decoded_packets_ || decoder_.has_changed_format()) return std::nullopt;
  return UsedDecoder{std::move(decoder_), std::move(*decoded_packets_)};
}

void AudioScan::drain() {
  if (!drained_) drained_ = decode(nullptr);
  // These samples have been counted with the packets that held them back.
  if (codec_->codec_id == AV_CODEC_ID_OPUS) drained_ = PacketYield();
}

bool AudioScan::read(AVPacket& packet) {
  if (!is_walking_) return demuxer_->read(packet);
  is_walking_ = walker_->read(packet);
  return is_walking_ || walker_->hand_over(demuxer_, packet);
}

void AudioScan::add_next_packet() {
  std::swap(previous_, current_);
  std::swap(current_, next_);
  has_next_ = read(*next_);
  AudioIndex& index = builder_.index();
  container_.input().limits().check_index_entries(std::ssize(index.packets) + 1);
  if (is_undecodable(*current_)) return add_undecodable_packet();
  if (current_->side_data_elems > 0 || codec_->codec_id == AV_CODEC_ID_VORBIS) {
    index.changes_configuration |= brings_configuration(*current_, *codec_);
    if (!first_unheeded_change_ && builder_.has_samples() &&
        is_unheeded_change(*current_, *codec_)) {
      first_unheeded_change_ = std::ssize(index.packets);
    }
  }

  const bool is_layout_packet = codec_->codec_id == AV_CODEC_ID_AAC && has_next_ &&
                                states_aac_layout(payload(*current_)) &&
                                !states_aac_layout(payload(*next_));
  if (is_layout_packet) index.layout_packets.push_back(std::ssize(index.packets));

  misfits_.add(payload(*current_));
  const bool is_hidden = current_->flags & AV_PKT_FLAG_DISCARD;
  const std::optional<uint64_t> shape = shapes_.shape_of(payload(*current_));
  // The first packets prime the decoder, the last may be cut, and side data trims others.
  const bool is_typical =
      shape && !decodes_all_ && !index.changes_configuration && builder_.has_samples() &&
      has_next_ && !is_layout_packet &&
      !ff::av_packet_get_side_data(current_.get(), AV_PKT_DATA_SKIP_SAMPLES, nullptr);
  const auto known = is_typical ? yields_by_shape_.find(*shape) : yields_by_shape_.end();
  PacketYield yield;
  bool is_sound = shape.has_value();
  // The packet at which the rate changes is no example of its shape: MP3's has the old rate.
  const auto keeps_rate = [&](const PacketYield& of) {
    return of.sample_rate == decoder_.sample_rate();
  };
  if (known != yields_by_shape_.end() && keeps_rate(known->second) &&
      timestamps_allow(known->second.length)) {
    yield = usual_ = known->second;
    decoder_saw_previous_ = false;
  } else {
    yield = decode_current();
    is_sound &= yield.state == PacketState::kGood && !decoder_.left_bytes_over();
    if (is_typical && is_sound && yield.length > 0 && keeps_rate(yield) &&
        timestamps_allow(yield.length)) {
      yields_by_shape_.emplace(*shape, usual_);
    }
  }
  if (is_sound) {
    grid_.add_frame(current_->size);
  } else if (builder_.has_samples() && has_next_) {
    yield = allow_for_damage(yield, shape.has_value());
  }
  yield.is_hidden = is_hidden;
  builder_.add(record_of(*current_), current_->duration, yield);
}

void AudioScan::add_undecodable_packet() {
  const int64_t packet_index = std::ssize(builder_.index().packets);
  if (undecodable_clips_.empty() || undecodable_clips_.back().end_packet < packet_index) {
    undecodable_clips_.push_back({packet_index, packet_index});
  }
  const bool goes_on = has_next_ && is_undecodable(*next_) && next_->pts > current_->pts &&
                       current_->pts != AV_NOPTS_VALUE;
  const double ticks = goes_on
                           ? static_cast<double>(next_->pts) - static_cast<double>(current_->pts)
                           : current_->duration;
  const double seconds = ticks * av_q2d(header_.time_base);
  ++undecodable_clips_.back().end_packet;
  undecodable_clips_.back().seconds += seconds;
  const int rate = std::max(1, builder_.index().format.sample_rate);
  const int64_t length = std::llround(std::clamp(seconds * rate, 1.0, kLongestDamageSamples));
  builder_.add(record_of(*current_), current_->duration,
               {.length = length, .sample_rate = rate, .state = PacketState::kForeign});
}

PacketYield AudioScan::decode_current() {
  // A Vorbis packet's length depends on the one before.
  if (!std::exchange(decoder_saw_previous_, true)) {
    static_cast<void>(decoder_.decode(previous_.get()));
  }
  return decode(current_.get());
}

PacketYield AudioScan::decode(AVPacket* packet) {
  const bool was_accepted = decoder_.decode(packet);
  if (packet && decoded_packets_) {
    decoded_packets_->emplace_back(packet->data, packet->data + packet->size);
    if (!was_accepted || decoded_packets_->size() > kMostReplayedPackets) decoded_packets_.reset();
  }
  PacketYield yield{.length = decoder_.sample_count()};
  const bool must_give_samples = packet && rules_for(*codec_, 0).lengths != PacketLengths::kVarying;
  if (!was_accepted || (yield.length == 0 && must_give_samples)) {
    return {.state = PacketState::kJunk};
  }
  if (yield.length == 0) return yield;
  if (packet && codec_->codec_id == AV_CODEC_ID_OPUS) {
    yield.length = opus_packet_length(payload(*packet)).value_or(yield.length);
  }
  const AVFrame& first = *decoder_.frames().front();
  yield.sample_rate = first.sample_rate;
  usual_ = yield;
  if (!builder_.has_samples()) {
    builder_.index().format = {first.sample_rate, decoder_.channels(),
                               static_cast<AVSampleFormat>(first.format)};
    builder_.index().samples_per_packet = yield.length;
  }
  const AVFrameSideData* trim = ff::av_frame_get_side_data(&first, AV_FRAME_DATA_SKIP_SAMPLES);
  if (trim && trim->size >= 8) {
    yield.skip = static_cast<int32_t>(little_endian(trim->data, 4));
    yield.padding = static_cast<int64_t>(little_endian(trim->data + 4, 4));
  }
  return yield;
}

// The samples from the current packet's timestamp to the next one's.
std::optional<double> AudioScan::stamped_length() const {
  if (!has_clock_ || current_->pts == AV_NOPTS_VALUE || next_->pts == AV_NOPTS_VALUE) {
    return std::nullopt;
  }
  const double ticks = static_cast<double>(next_->pts) - static_cast<double>(current_->pts);
  return ticks * av_q2d(header_.time_base) * usual_.sample_rate;
}

// A parser may join frames into one packet, which the first frame's header does not show. FLAC's
// then gives no timestamp.
bool AudioScan::timestamps_allow(int64_t length) const {
  const std::optional<double> stamped = stamped_length();
  if (!stamped) return container_.format() != "flac";
  const double tick = av_q2d(header_.time_base) * usual_.sample_rate;
  return *stamped < 1.5 * static_cast<double>(length) + tick;
}

// Decides how many samples a packet stands for that has no shape or did not decode in full.
PacketYield AudioScan::allow_for_damage(const PacketYield& decoded, bool has_shape) {
  PacketYield damaged{usual_.length, usual_.sample_rate};
  damaged.state = PacketState::kDamaged;
  const bool is_constant = rules_for(*codec_, 0).lengths == PacketLengths::kConstant;
  if (const int64_t frames = is_constant ? count_merged_frames(has_shape) : 0; frames > 1) {
    damaged.length *= frames;
    return damaged;
  }
  const bool is_complete = decoded.state == PacketState::kGood &&
                           (!decoder_.left_bytes_over() || timestamps_allow(decoded.length));
  if (is_complete || (!has_clock_ && !has_shape)) return decoded;
  const std::optional<double> stamped = stamped_length();
  if (stamped && *stamped < 0.5) return decoded;
  const bool counts_samples = av_q2d(header_.time_base) * usual_.sample_rate < 1.001;
  if (stamped && counts_samples && !is_constant && *stamped < kLongestDamageSamples) {
    damaged.length = std::llround(*stamped);
  }
  return damaged;
}

// A parser joins overwritten frames to a neighbour. 0 or 1 if there is no sign of that.
int64_t AudioScan::count_merged_frames(bool has_shape) {
  const ByteView data = payload(*current_);
  if (has_text(data, 0, "ID3") || has_text(data, 0, "TAG") || has_text(data, 0, "APETAGEX"))
    return 0;
  const auto frame_length = static_cast<double>(usual_.length);
  auto frames = static_cast<double>(grid_.add_junk(current_->size));
  if (frames == 0 && !has_shape) frames = std::round(stamped_length().value_or(0) / frame_length);
  return frames > 0 && frames * frame_length < kLongestDamageSamples ? static_cast<int64_t>(frames)
                                                                     : 0;
}

bool AudioScan::add_sample_table() {
  if (!container_.trusts_sample_tables()) return false;
  AudioIndex& index = builder_.index();
  const std::optional<SampleTable> table =
      SampleTable::of(header_, *codec_, stream(), container_.input(), index, usual_.length);
  if (!table) return false;
  container_.input().limits().check_index_entries(table->size());
  index.origin = AudioIndexOrigin::kSampleTable;
  index.packets.reserve(table->size());
  index.first_samples.reserve(table->size() + 2);
  for (int i = static_cast<int>(index.packets.size()); i < table->size(); ++i) {
    const SampleTable::Entry entry = table->at(i);
    PacketYield yield{.length = entry.length, .sample_rate = usual_.sample_rate};
    if (i + 1 == table->size()) {  // it may be short, or cut off
      container_.input().read_at(entry.record.position, resize_packet(*next_, entry.record.size));
      yield = decode(next_.get());
    }
    yield.is_hidden = entry.is_hidden;
    builder_.add(entry.record, 0, yield);
  }
  return true;
}

}  // namespace avdec
