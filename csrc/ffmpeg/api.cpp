#include "ffmpeg/api.h"

#include <dlfcn.h>

#include <stdexcept>

#include "base/error.h"

namespace avdec::ff {

#define AVDEC_DEFINE(name) decltype(&::name) name = nullptr;
AVDEC_FFMPEG_FUNCTIONS(AVDEC_DEFINE)
#undef AVDEC_DEFINE

namespace {

template <typename Function>
void resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (!function) throw std::runtime_error(concatenate("it lacks ", name));
}

void check_version(const char* library, unsigned found, unsigned built) {
  if (AV_VERSION_MAJOR(found) == AV_VERSION_MAJOR(built) &&
      AV_VERSION_MINOR(found) >= AV_VERSION_MINOR(built)) {
    return;
  }
  throw std::runtime_error(concatenate("its ", library, " is ", AV_VERSION_MAJOR(found), ".",
                                       AV_VERSION_MINOR(found), ", and avdec was built for ",
                                       AV_VERSION_MAJOR(built), ".", AV_VERSION_MINOR(built)));
}

}  // namespace

void load(const std::string& library_path) {
  // Never closed: the table points into it for the life of the process.
  void* library = dlopen(library_path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) throw std::runtime_error(dlerror());
#define AVDEC_RESOLVE(name) resolve(library, #name, name);
  AVDEC_FFMPEG_FUNCTIONS(AVDEC_RESOLVE)
#undef AVDEC_RESOLVE
  check_version("libavutil", avutil_version(), LIBAVUTIL_VERSION_INT);
  check_version("libavcodec", avcodec_version(), LIBAVCODEC_VERSION_INT);
  check_version("libavformat", avformat_version(), LIBAVFORMAT_VERSION_INT);
  check_version("libswresample", swresample_version(), LIBSWRESAMPLE_VERSION_INT);
  check_version("libswscale", swscale_version(), LIBSWSCALE_VERSION_INT);
  // Only FFmpeg's own stderr callback reads the level, so PyAV's logging keeps working.
  av_log_set_level(AV_LOG_QUIET);
}

std::string describe(int error_code) {
  char text[AV_ERROR_MAX_STRING_SIZE] = {};
  av_strerror(error_code, text, sizeof text);
  return text;
}

}  // namespace avdec::ff
