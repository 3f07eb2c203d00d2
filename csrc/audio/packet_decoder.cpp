#include "audio/packet_decoder.h"

#include "audio/flac_frames.h"
#include "audio/vorbis_coupling.h"
#include "ffmpeg/codec.h"

namespace avdec {
namespace {

// All that one packet gives is held at once. Monkey's Audio, the largest, needs 2.4 million.
constexpr int64_t kMostValuesInPacket = 1 << 26;

bool is_aac(AVCodecID codec) {
  return codec == AV_CODEC_ID_AAC || codec == AV_CODEC_ID_AAC_LATM;
}

void configure(AVCodecContext& context, AVRational time_base) {
  context.pkt_timebase = time_base;
  context.flags2 |= AV_CODEC_FLAG2_SKIP_MANUAL;
  context.max_samples = kMostValuesInPacket;
  // These carry checksums, without which damage would decode to noise.
  const AVCodecID codec = context.codec_id;
  if (codec == AV_CODEC_ID_FLAC || codec == AV_CODEC_ID_AC3 || codec == AV_CODEC_ID_EAC3) {
    context.err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
  }
  if (is_aac(codec)) context.get_buffer2 = &get_marked_buffer;
}

Owned<AVCodecContext> open_decoder(const AVCodecParameters& codec, AVRational time_base) {
  Owned<AVCodecContext> decoder =
      open_codec(codec, [&](AVCodecContext& context) { configure(context, time_base); });
  if (codec.codec_id == AV_CODEC_ID_VORBIS) mend_vorbis_coupling(*decoder);
  return decoder;
}

}  // namespace

PacketDecoder::PacketDecoder(const AVCodecParameters& codec, AVRational time_base, Input& input)
    : input_(input), parameters_(copy_of(codec)), context_(open_decoder(codec, time_base)) {}

bool PacketDecoder::decode(AVPacket* packet) {
  const AVCodecID codec = parameters_->codec_id;
  if (packet && packet->side_data_elems > 0) follow_description(new_extradata_of(*packet));
  bool was_accepted = exchange(packet);
  // Headers within the stream make the decoder set itself up again.
  if (packet && codec == AV_CODEC_ID_VORBIS &&
      (packet->side_data_elems > 0 || has_text(payload(*packet), 0, "\5vorbis"))) {
    mend_vorbis_coupling(*context_);
  }
  if (packet &&
      (is_aac(codec) ? refit_to_aac(*packet)
                     : codec == AV_CODEC_ID_FLAC && !was_accepted && refit_to_flac(*packet))) {
    was_accepted = exchange(packet);
    repair_frames();
  }
  for (const Owned<AVFrame>& frame : frames()) note_format(*frame);
  return was_accepted;
}

// AAC's decoder heeds new extradata by itself, and most others ignore it.
void PacketDecoder::follow_description(ByteView extradata) {
  const AVCodecID codec = parameters_->codec_id;
  if (extradata.empty() || std::ranges::equal(extradata, extradata_of(*parameters_))) return;
  set_extradata(*parameters_, extradata);
  if (codec == AV_CODEC_ID_ALAC || codec == AV_CODEC_ID_FLAC || codec == AV_CODEC_ID_OPUS ||
      codec == AV_CODEC_ID_VORBIS) {
    context_ = open_decoder(*parameters_, context_->pkt_timebase);
  }
}

// False if a frame has no coded channel at all.
bool PacketDecoder::repair_frames() {
  bool is_coded = true;
  for (const Owned<AVFrame>& frame : frames()) is_coded &= repair_uncoded_channels(*frame) > 0;
  return is_coded;
}

// Once it has met mono under a stereo configuration, FFmpeg's decoder drops all stereo. True if
// there is a new decoder, which has yet to see the packet.
bool PacketDecoder::refit_to_aac(const AVPacket& packet) {
  for (const Owned<AVFrame>& frame : frames()) mark_restorer_.restore(*frame, packet, *parameters_);
  if (repair_frames()) return false;
  context_ = open_decoder(*parameters_, context_->pkt_timebase);
  return true;
}

// FFmpeg's decoder rejects a frame that is longer or deeper than the stream's header says.
bool PacketDecoder::refit_to_flac(const AVPacket& packet) {
  const std::optional<FlacFrameHeader> header = parse_flac_frame_header(payload(packet));
  if (!header) return false;
  const Bytes info = stream_info_for(*header, extradata_of(*parameters_));
  if (std::ranges::equal(info, ByteView(context_->extradata, context_->extradata_size)))
    return false;
  const Owned<AVCodecParameters> refitted = copy_of(*parameters_);
  set_extradata(*refitted, info);
  context_ = open_decoder(*refitted, context_->pkt_timebase);
  return true;
}

void PacketDecoder::note_format(AVFrame& frame) {
  // MP3's first frame has the header's rate, which the probe may have taken from a later clip.
  if (!format_ && sample_rate() > 0) frame.sample_rate = sample_rate();
  const AVChannelLayout& layout = frame.ch_layout;
  const Format format{sample_rate(), layout.nb_channels,
                      layout.order == AV_CHANNEL_ORDER_NATIVE ? layout.u.mask : 0, frame.format};
  has_changed_format_ |= format_ && format != *format_;
  format_ = format;
}

// Sends the packet and takes all its frames.
bool PacketDecoder::exchange(AVPacket* packet) {
  input_.watch().check();
  for (const Owned<AVFrame>& frame : frames()) ff::av_frame_unref(frame.get());
  frame_count_ = 0;
  sample_count_ = 0;
  if (packet) {
    packet->flags &= ~AV_PKT_FLAG_DISCARD;
    ++input_.stats().packets_decoded;
  }
  const bool was_accepted = ff::avcodec_send_packet(context_.get(), packet) >= 0;
  for (int64_t values = 0;;) {
    if (frame_count_ == frames_.size()) frames_.push_back(make_frame());
    AVFrame& frame = *frames_[frame_count_];
    const int status = ff::avcodec_receive_frame(context_.get(), &frame);
    if (status < 0) {
      left_bytes_over_ = status != AVERROR(EAGAIN) && status != AVERROR_EOF;
      return was_accepted && (frame_count_ > 0 || !left_bytes_over_);
    }
    ++frame_count_;
    sample_count_ += frame.nb_samples;
    values += int64_t{frame.nb_samples} * frame.ch_layout.nb_channels;
    if (values > kMostValuesInPacket || frame.sample_rate <= 0 || frame.nb_samples <= 0) {
      flush();
      throw Error(ErrorKind::kDamagedMedia, "an audio packet has an impossible length or rate");
    }
  }
}

void PacketDecoder::flush() {
  ff::avcodec_flush_buffers(context_.get());
  format_.reset();
  has_changed_format_ = false;
}

Owned<AVCodecParameters> with_codec(const AVCodecParameters& parameters, AVCodecID codec) {
  Owned<AVCodecParameters> copy = copy_of(parameters);
  copy->codec_id = codec;
  return copy;
}

std::span<uint8_t> resize_packet(AVPacket& packet, size_t size) {
  ff::av_packet_unref(&packet);
  check_allocation(ff::av_new_packet(&packet, static_cast<int>(size)));
  return {packet.data, size};
}

}  // namespace avdec
