#include "audio/vorbis_coupling.h"

#include <dlfcn.h>

#include <cstring>

#include "base/error.h"

namespace avdec {
namespace {

// The SSE version of vorbis_inverse_coupling takes a magnitude of 0 for a positive one. libvorbis
// gives no angle to such a magnitude, but other encoders do.
bool has_faulty_coupling() {
#ifdef __x86_64__
  return ff::avcodec_version() < AV_VERSION_INT(62, 28, 103);
#else
  return false;
#endif
}

// Vorbis I, section 4.3.5, in a form that compilers vectorise.
void uncouple(float* __restrict magnitudes, float* __restrict angles, ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; ++i) {
    const float magnitude = magnitudes[i], angle = angles[i];
    const float turned = magnitude > 0 ? -angle : angle;
    angles[i] = magnitude + (angle > 0 ? turned : 0);
    magnitudes[i] = magnitude - (angle > 0 ? 0 : turned);
  }
}

const void* library_of(const void* address) {
  Dl_info info;
  return dladdr(address, &info) ? info.dli_fbase : nullptr;
}

}  // namespace

// The only public switch, av_force_cpu_flags(), would also change what other threads open
// meanwhile. The faulty releases are past changing: their private context begins with a pointer to
// the public one, a bit reader of three or four words, and then the pointer to the function.
void mend_vorbis_coupling(AVCodecContext& decoder) {
  if (!has_faulty_coupling() || decoder.codec->wrapper_name) return;
  const auto words = static_cast<void**>(decoder.priv_data);
  const void* const libavcodec = library_of(decoder.codec);
  const auto function = &uncouple;
  for (const int place : {4, 5}) {
    if (std::memcmp(&words[place], &function, sizeof function) == 0) return;
    if (words[0] != &decoder || !libavcodec || library_of(words[place]) != libavcodec) continue;
    std::memcpy(&words[place], &function, sizeof function);
    return;
  }
  if (decoder.ch_layout.nb_channels == 1) return;
  throw Error(
      ErrorKind::kInvalidMedia,
      "this FFmpeg may decode multichannel or stereo Vorbis incorrectly; install av 18.1 or newer");
}

}  // namespace avdec
