#include "audio/packet_decoder.h"

#include "ffmpeg/codec.h"

namespace avdec {
namespace {

// All that one packet gives is held at once. Monkey's Audio, the largest, needs 2.4 million.
constexpr int64_t kMostValuesInPacket = 1 << 26;

void configure(AVCodecContext& context, AVRational time_base) {
  context.pkt_timebase = time_base;
  context.flags2 |= AV_CODEC_FLAG2_SKIP_MANUAL;
  context.max_samples = kMostValuesInPacket;
  // These carry checksums, without which damage would decode to noise.
  const AVCodecID codec = context.codec_id;
  if (codec == AV_CODEC_ID_FLAC || codec == AV_CODEC_ID_AC3 || codec == AV_CODEC_ID_EAC3) {
    context.err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
  }
}

}  // namespace

PacketDecoder::PacketDecoder(const AVCodecParameters& codec, AVRational time_base, Input& input)
    : input_(input),
      context_(open_codec(codec, [&](AVCodecContext& context) { configure(context, time_base); })) {
}

bool PacketDecoder::decode(AVPacket* packet) {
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
}

Owned<AVCodecParameters> with_codec(const AVCodecParameters& parameters, AVCodecID codec) {
  Owned<AVCodecParameters> copy = own(ff::avcodec_parameters_alloc());
  check_allocation(ff::avcodec_parameters_copy(copy.get(), &parameters));
  copy->codec_id = codec;
  return copy;
}

std::span<uint8_t> resize_packet(AVPacket& packet, size_t size) {
  ff::av_packet_unref(&packet);
  check_allocation(ff::av_new_packet(&packet, static_cast<int>(size)));
  return {packet.data, size};
}

}  // namespace avdec
