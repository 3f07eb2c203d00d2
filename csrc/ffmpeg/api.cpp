#include "ffmpeg/api.h"

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

#include "base/error.h"

namespace avdec::ff {

#define AVDEC_DEFINE(name) decltype(&::name) name = nullptr;
AVDEC_FFMPEG_FUNCTIONS(AVDEC_DEFINE)
#undef AVDEC_DEFINE

namespace {

constexpr const char* kAdvice = "; install a matching release with: pip install 'av>=17.1,<19'";

int open_flags() {
  // RTLD_GLOBAL would clash with the FFmpeg inside decord.
  int flags = RTLD_NOW | RTLD_LOCAL;
#if defined(RTLD_DEEPBIND) && !defined(AVDEC_SANITIZED)
  // Keeps out a dav1d that another package has loaded globally. Sanitizers refuse it, and it
  // would bypass a preloaded allocator for only some of the calls.
  const char* choice = std::getenv("AVDEC_DEEPBIND");
  const char* preload = std::getenv("LD_PRELOAD");
  if (choice ? *choice != '0' : !(preload && *preload)) flags |= RTLD_DEEPBIND;
#endif
  return flags;
}

template <typename Function>
void resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (!function) throw std::runtime_error(concatenate("av's FFmpeg lacks ", name, kAdvice));
}

void check_version(const char* library, unsigned found, unsigned built) {
  if (AV_VERSION_MAJOR(found) == AV_VERSION_MAJOR(built) &&
      AV_VERSION_MINOR(found) >= AV_VERSION_MINOR(built)) {
    return;
  }
  throw std::runtime_error(concatenate(
      "avdec was built for ", library, " ", AV_VERSION_MAJOR(built), ".", AV_VERSION_MINOR(built),
      " but av brings ", AV_VERSION_MAJOR(found), ".", AV_VERSION_MINOR(found), kAdvice));
}

}  // namespace

void load(const std::string& av_core_path) {
  // Never closed: the table points into it for the life of the process.
  void* library = dlopen(av_core_path.c_str(), open_flags());
  if (!library) throw std::runtime_error(concatenate("cannot load av: ", dlerror(), kAdvice));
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
