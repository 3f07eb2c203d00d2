#include "index/first_frame.h"

#include <cstring>

#include "ffmpeg/picture_decoder.h"
#include "image/orientation.h"
#include "index/packet_reader.h"

namespace avdec {
namespace {

template <typename SideData>
Orientation orientation_in(const SideData* side_data) {
  int32_t matrix[9];
  if (!side_data || side_data->size < sizeof matrix) return {};
  std::memcpy(matrix, side_data->data, sizeof matrix);
  return orientation_from_display_matrix(matrix);
}

}  // namespace

std::vector<int32_t> decode_head(Container& container, const StreamHeader& header,
                                 const VideoIndex& index,
                                 const std::function<bool(Owned<AVFrame>)>& wants_more) {
  Input& input = container.input();
  PacketReader reader(container, header.stream_index, index);
  PictureDecoder decoder(*header.codec, input.limits(), {.reorder_depth = index.reorder_depth});
  bool is_done = false;
  const auto take = [&](Owned<AVFrame> frame) {
    is_done = is_done || !wants_more(std::move(frame));
  };
  // Where the first packet is known to be the first frame, it alone is decoded.
  const bool is_known = !index.frames.empty() && index.frames[0].last_packet_index == 0;
  std::vector<int32_t> failed_packets;
  for (int32_t i = 0; i < std::ssize(index.packets) && !is_done; ++i) {
    Owned<AVPacket> packet = reader.read(i);
    if (const HeaderSet* set = index.headers_for(i); set && set->packet_index == i) {
      packet = make_packet({set->data, payload(*packet)});
    }
    ++input.stats().packets_decoded;
    if (!decoder.decode(*packet, i, take)) {
      failed_packets.push_back(i);
    } else if (is_known) {
      break;
    }
  }
  std::ignore = decoder.drain(take);
  return failed_packets;
}

Owned<AVFrame> decode_first_frame(Container& container, const StreamHeader& header,
                                  const VideoIndex& index) {
  Owned<AVFrame> first;
  decode_head(container, header, index, [&](Owned<AVFrame> frame) {
    first = std::move(frame);
    return false;
  });
  if (!first) throw_no_frames(header);
  if (const Clip* clip = index.clip_of(first->pts)) set_tags(*first, clip->tags);
  return first;
}

bool may_paint_over_gray(AVCodecID codec) {
  constexpr AVCodecID kCodecs[] = {
      AV_CODEC_ID_MPEG1VIDEO, AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_MPEG4, AV_CODEC_ID_H263,
      AV_CODEC_ID_H263P,      AV_CODEC_ID_H263I,      AV_CODEC_ID_FLV1,  AV_CODEC_ID_MSMPEG4V1,
      AV_CODEC_ID_MSMPEG4V2,  AV_CODEC_ID_MSMPEG4V3,  AV_CODEC_ID_WMV1,  AV_CODEC_ID_WMV2,
      AV_CODEC_ID_WMV3,       AV_CODEC_ID_VC1,        AV_CODEC_ID_RV10,  AV_CODEC_ID_RV20,
      AV_CODEC_ID_THEORA};
  return std::ranges::count(kCodecs, codec) > 0;
}

void throw_no_frames(const StreamHeader& header) {
  throw Error(ErrorKind::kInvalidMedia, "no frame of the ",
              ff::avcodec_get_name(header.codec->codec_id), " stream can be decoded");
}

bool is_painted_over_gray(const StreamHeader& header, const AVFrame& first) {
  return first.pict_type != AV_PICTURE_TYPE_I && may_paint_over_gray(header.codec->codec_id);
}

Geometry geometry_of(const AVFrame& frame) {
  return {frame.width, frame.height,
          orientation_in(ff::av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX))};
}

std::optional<Geometry> agreed_geometry(const StreamHeader& header, int width, int height) {
  const AVCodecParameters& codec = *header.codec;
  if (width <= 0 || height <= 0 || width != codec.width || height != codec.height) {
    return std::nullopt;
  }
  return Geometry{width, height,
                  orientation_in(ff::av_packet_side_data_get(
                      codec.coded_side_data, codec.nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX))};
}

}  // namespace avdec
