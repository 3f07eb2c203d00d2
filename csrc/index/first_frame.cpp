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

Owned<AVFrame> decode_first_frame(Container& container, const StreamHeader& header,
                                  const VideoIndex& index) {
  Input& input = container.input();
  PacketReader reader(container, header.stream_index, index);
  PictureDecoder decoder(*header.codec, input.limits(), {.reorder_depth = index.reorder_depth});
  Owned<AVFrame> first;
  const auto keep_first = [&](Owned<AVFrame> frame) {
    if (!first) first = std::move(frame);
  };
  // Where the first packet is known to be the first frame, it alone is decoded.
  const bool is_known = !index.frames.empty() && index.frames[0].last_packet_index == 0;
  for (int32_t i = 0; i < std::ssize(index.packets) && !first; ++i) {
    Owned<AVPacket> packet = reader.read(i);
    if (const HeaderSet* set = index.headers_for(i); set && set->packet_index == i) {
      packet = make_packet({set->data, payload(*packet)});
    }
    ++input.stats().packets_decoded;
    if (decoder.decode(*packet, i, keep_first) && is_known) break;
  }
  std::ignore = decoder.drain(keep_first);
  if (!first) throw_no_frames(header);
  if (const Clip* clip = index.clip_of(first->pts)) set_tags(*first, clip->tags);
  return first;
}

void throw_no_frames(const StreamHeader& header) {
  throw Error(ErrorKind::kInvalidMedia, "no frame of the ",
              ff::avcodec_get_name(header.codec->codec_id), " stream can be decoded");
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
