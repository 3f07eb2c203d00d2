// Owners of FFmpeg's objects.
#pragma once

#include <algorithm>
#include <climits>
#include <memory>
#include <new>
#include <utility>

#include "base/bytes.h"
#include "ffmpeg/api.h"

namespace avdec {

struct FFmpegDeleter {
  void operator()(AVPacket* packet) const { ff::av_packet_free(&packet); }
  void operator()(AVFrame* frame) const { ff::av_frame_free(&frame); }
  void operator()(AVCodecContext* context) const { ff::avcodec_free_context(&context); }
  void operator()(AVCodecParameters* values) const { ff::avcodec_parameters_free(&values); }
  void operator()(AVFormatContext* context) const { ff::avformat_close_input(&context); }
  void operator()(SwsContext* context) const { ff::sws_freeContext(context); }
  void operator()(SwrContext* context) const { ff::swr_free(&context); }
  void operator()(AVIOContext* context) const {
    ff::av_free(context->buffer);  // FFmpeg may have replaced the buffer that it was given
    ff::avio_context_free(&context);
  }
};

template <typename Object>
using Owned = std::unique_ptr<Object, FFmpegDeleter>;

// Takes the result of an FFmpeg allocation.
template <typename Object>
Owned<Object> own(Object* object) {
  if (!object) throw std::bad_alloc();
  return Owned<Object>(object);
}

// For calls that can fail only by running out of memory.
inline void check_allocation(int status) {
  if (status < 0) throw std::bad_alloc();
}

inline Owned<AVPacket> make_packet() {
  return own(ff::av_packet_alloc());
}

// A packet of these bytes.
inline Owned<AVPacket> make_packet(std::initializer_list<ByteView> parts) {
  size_t size = 0;
  for (const ByteView part : parts) size += part.size();
  Owned<AVPacket> packet = make_packet();
  check_allocation(size > INT_MAX ? -1 : ff::av_new_packet(packet.get(), static_cast<int>(size)));
  uint8_t* target = packet->data;
  for (const ByteView part : parts) target = std::ranges::copy(part, target).out;
  return packet;
}

inline Owned<AVFrame> make_frame() {
  return own(ff::av_frame_alloc());
}

inline ByteView payload(const AVPacket& packet) {
  return {packet.data, static_cast<size_t>(packet.size)};
}

// A packet's flag of our own: it is of another codec, or of settings that the decoder cannot take.
constexpr int kUndecodableFlag = 1 << 24;

inline bool is_undecodable(const AVPacket& packet) {
  return packet.flags & kUndecodableFlag;
}

// Empty unless the container replaces the extradata at this packet.
inline ByteView new_extradata_of(const AVPacket& packet) {
  size_t size = 0;
  const uint8_t* data = ff::av_packet_get_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
  return {data, size};
}

inline ByteView extradata_of(const AVCodecParameters& codec) {
  return {codec.extradata, static_cast<size_t>(codec.extradata_size)};
}

// Of an AVCodecParameters, or an AVCodecContext that is not open yet.
template <typename Codec>
void set_extradata(Codec& codec, ByteView data) {
  auto* copy = static_cast<uint8_t*>(ff::av_mallocz(data.size() + AV_INPUT_BUFFER_PADDING_SIZE));
  if (!copy) throw std::bad_alloc();
  std::ranges::copy(data, copy);
  ff::av_free(std::exchange(codec.extradata, copy));
  codec.extradata_size = static_cast<int>(data.size());
}

inline Owned<AVCodecParameters> copy_of(const AVCodecParameters& codec) {
  Owned<AVCodecParameters> copy = own(ff::avcodec_parameters_alloc());
  check_allocation(ff::avcodec_parameters_copy(copy.get(), &codec));
  return copy;
}

}  // namespace avdec
