#include "ffmpeg/picture_decoder.h"

#include <algorithm>

#include "base/hash.h"
#include "bitstream/hevc_layers.h"
#include "bitstream/hevc_syntax.h"
#include "ffmpeg/codec.h"
#include "ffmpeg/versions.h"

namespace avdec {
namespace {

// Each frame thread can hold one error; a decoder that reports more is stuck.
constexpr int kMostErrorsInARow = 256;
constexpr int kMostCodecThreads = 16;

}  // namespace

PictureDecoder::PictureDecoder(const AVCodecParameters& parameters, const Limits& limits,
                               Options options)
    : limits_(limits) {
  limits.check_pixels(parameters.width, parameters.height);
  context_ = open_codec(parameters, [&](AVCodecContext& context) {
    context.max_pixels = limits.pixels_for_ffmpeg();
    context.thread_count = std::min(options.threads, kMostCodecThreads);
    // Slice threads turn off error concealment, and with it the flag on damaged frames.
    context.thread_type = FF_THREAD_FRAME;
    // H.264 otherwise learns the depth as it goes, and drops the picture that teaches it.
    if (parameters.codec_id == AV_CODEC_ID_H264) context.has_b_frames = options.reorder_depth;
    if (parameters.codec_id != AV_CODEC_ID_HEVC) return;
    if (options.fails_on_hevc_errors) context.err_recognition |= AV_EF_EXPLODE;
    hevc_framing_ = hevc::parse_extradata(extradata_of(parameters)).framing;
    if (options.invents_references) context.flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    if (ff::kInventsHevcReferences && !options.invents_references)
      guard_ = std::make_unique<ReferenceGuard>(context, *hevc_framing_);
    if (const std::optional<Bytes> base = hevc::base_layer_of_extradata(extradata_of(parameters))) {
      set_extradata(context, *base);
    }
  });
}

bool PictureDecoder::decode(AVPacket& packet, int64_t packet_index, const Receiver& receive) {
  if (is_undecodable(packet)) return false;
  const auto send_instead = [&](std::initializer_list<ByteView> parts) {
    const Owned<AVPacket> other = make_packet(parts);
    check_allocation(ff::av_packet_copy_props(other.get(), &packet));
    return send(*other, packet_index, receive);
  };
  // These decoders overlook new extradata, but take the same headers from a packet.
  const AVCodecID codec = context_->codec_id;
  if (codec == AV_CODEC_ID_MPEG4 || codec == AV_CODEC_ID_MPEG1VIDEO ||
      codec == AV_CODEC_ID_MPEG2VIDEO) {
    const ByteView headers = new_extradata_of(packet);
    if (!headers.empty()) return send_instead({headers, payload(packet)});
  }
  const std::optional<Bytes> base =
      hevc_framing_ ? hevc::base_layer_of_packet(payload(packet), *hevc_framing_) : std::nullopt;
  if (!base) return send(packet, packet_index, receive);
  return base->empty() || send_instead({*base});
}

bool PictureDecoder::send(AVPacket& packet, int64_t packet_index, const Receiver& receive) {
  packet.pts = last_packet_index_ = packet_index;
  packet.dts = AV_NOPTS_VALUE;
  packet.flags &= ~AV_PKT_FLAG_DISCARD;  // the index hides frames
  if (guard_) guard_->admit(packet);
  return receive_all(ff::avcodec_send_packet(context_.get(), &packet), receive);
}

bool PictureDecoder::drain(const Receiver& receive) {
  return receive_all(ff::avcodec_send_packet(context_.get(), nullptr), receive);
}

void PictureDecoder::flush() {
  ff::avcodec_flush_buffers(context_.get());
  if (guard_) guard_->reset();
}

void PictureDecoder::skip_non_references(bool skip) {
  context_->skip_frame = skip ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
}

bool PictureDecoder::receive_all(int send_status, const Receiver& receive) {
  if (guard_) send_status = guard_->translate(send_status);
  bool is_sound = send_status >= 0;
  for (int status = send_status, errors = 0; errors < kMostErrorsInARow;) {
    if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
    Owned<AVFrame> frame = make_frame();
    status = ff::avcodec_receive_frame(context_.get(), frame.get());
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) break;
    const bool has_frame = status >= 0;
    if (guard_) status = guard_->translate(status);
    errors = status < 0 ? errors + 1 : 0;
    is_sound &= status >= 0;
    if (!has_frame) continue;
    limits_.check_pixels(frame->width, frame->height);
    if (frame->pts < 0 || frame->pts > last_packet_index_) frame->pts = last_packet_index_;
    receive(std::move(frame));
  }
  return is_sound;
}

bool has_codec_threads(AVCodecID codec) {
  const AVCodec* decoder = ff::avcodec_find_decoder(codec);
  return decoder &&
         decoder->capabilities & (AV_CODEC_CAP_FRAME_THREADS | AV_CODEC_CAP_OTHER_THREADS);
}

uint64_t hash_pixels(const AVFrame& frame) {
  const auto format = static_cast<AVPixelFormat>(frame.format);
  const AVPixFmtDescriptor& layout = *ff::av_pix_fmt_desc_get(format);
  Hash hash;
  for (int plane = 0; plane < 4 && frame.data[plane]; ++plane) {
    const int row_bytes = ff::av_image_get_linesize(format, frame.width, plane);
    const int shift = plane == 1 || plane == 2 ? layout.log2_chroma_h : 0;
    for (ptrdiff_t y = 0; row_bytes > 0 && y < AV_CEIL_RSHIFT(frame.height, shift); ++y) {
      hash.add(ByteView(frame.data[plane] + y * frame.linesize[plane], row_bytes));
    }
  }
  if (layout.flags & AV_PIX_FMT_FLAG_PAL) hash.add(ByteView(frame.data[1], AVPALETTE_SIZE));
  return hash.value();
}

}  // namespace avdec
