#include "ffmpeg/codec.h"

#include <optional>

#include "base/error.h"
#include "base/thread_start.h"

namespace avdec {

Owned<AVCodecContext> open_codec(const AVCodecParameters& parameters,
                                 const std::function<void(AVCodecContext&)>& configure) {
  const char* name = ff::avcodec_get_name(parameters.codec_id);
  const AVCodec* codec = ff::avcodec_find_decoder(parameters.codec_id);
  if (!codec) throw Error(ErrorKind::kInvalidMedia, "there is no decoder for the codec ", name);
  Owned<AVCodecContext> context = own(ff::avcodec_alloc_context3(codec));
  check_allocation(ff::avcodec_parameters_to_context(context.get(), &parameters));
  context->thread_count = 1;
  configure(*context);
  std::optional<ThreadStart> start;
  if (context->thread_count != 1) start.emplace();
  if (const int status = ff::avcodec_open2(context.get(), codec, nullptr); status < 0) {
    throw Error(ErrorKind::kInvalidMedia, "cannot open the ", name,
                " decoder: ", ff::describe(status));
  }
  return context;
}

}  // namespace avdec
