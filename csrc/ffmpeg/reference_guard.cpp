#include "ffmpeg/reference_guard.h"

#include <climits>

#include "bitstream/hevc_syntax.h"
#include "ffmpeg/handles.h"

namespace avdec {

ReferenceGuard::ReferenceGuard(AVCodecContext& context, NalFraming framing)
    : framing_(framing),
      status_of_refusal_(context.err_recognition & AV_EF_EXPLODE ? AVERROR_INVALIDDATA : 0) {
  context.opaque = this;
  context.flags |= AV_CODEC_FLAG_COPY_OPAQUE;
  context.get_buffer2 = &get_buffer;
}

void ReferenceGuard::admit(AVPacket& packet) {
  const NalUnits nals = framing_.split(payload(packet));
  int pictures = 0;
  bool is_free = !nals.is_whole;
  for (const ByteView unit : nals.units) {
    const std::optional<hevc::NalHeader> nal = hevc::parse_nal_header(unit);
    if (!nal || !nal->is_slice() || unit.size() < 3) continue;
    pictures += unit[2] >> 7;            // first_slice_segment_in_pic_flag
    is_free |= nal->is_random_access();  // which lists pictures that only its leading ones need
  }
  std::atomic<int>& left = buffers_left_[packet_count_++ % buffers_left_.size()];
  left = is_free ? INT_MAX : pictures;
  packet.opaque = &left;
}

int ReferenceGuard::translate(int status) {
  if (status != AVERROR(ENOMEM) || refusals_ == 0) return status;
  --refusals_;
  return status_of_refusal_;
}

int ReferenceGuard::get_buffer(AVCodecContext* context, AVFrame* frame, int flags) {
  auto* left = static_cast<std::atomic<int>*>(frame->opaque);
  // The buffer for a picture with film grain is no reference.
  if (left && flags & AV_GET_BUFFER_FLAG_REF && --*left < 0) {
    ++static_cast<ReferenceGuard*>(context->opaque)->refusals_;
    return AVERROR(ENOMEM);
  }
  return ff::avcodec_default_get_buffer2(context, frame, flags);
}

}  // namespace avdec
