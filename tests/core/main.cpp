#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "ffmpeg/api.h"

int main(int argc, char** argv) {
  avdec::ff::load(AVDEC_FFMPEG_LIBRARY);
  return doctest::Context(argc, argv).run();
}
