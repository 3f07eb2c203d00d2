// What differs between the versions of FFmpeg that the core is built for. Everything else uses
// only what 7.1, 8 and 9 have in common.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "ffmpeg/api.h"

namespace avdec::ff {

// Where they disagree on a result, the core makes up for it, and gives FFmpeg 8.1's on all.

// 9 cuts an MP4's last packet of sound to the length of the track.
inline constexpr bool kTrimsMp4Sound = LIBAVCODEC_VERSION_MAJOR >= 63;

// On its way to RGB, 7.1 mixes two rows of chroma either half and half or not at all.
inline constexpr bool kRoundsChromaWeights = LIBAVCODEC_VERSION_MAJOR < 62;

// Where an HEVC picture refers to one that is missing, 7.1 silently makes up a gray one.
inline constexpr bool kInventsHevcReferences = LIBAVCODEC_VERSION_MAJOR < 62;

// 7.1 guesses how long the frames of an MP4 last if they are reordered.
inline constexpr bool kGuessesMp4Durations = LIBAVCODEC_VERSION_MAJOR < 62;

// 7.1 counts priming and padding in the duration of an MP3.
inline constexpr bool kPadsMp3Duration = LIBAVCODEC_VERSION_MAJOR < 62;

// Before 8.1, Matroska's CodecDelay is dropped from the start of the sound only for Opus.
inline bool keeps_matroska_priming() {
  return avcodec_version() < AV_VERSION_INT(62, 28, 0);
}

// A kind of media that only newer versions read.
struct Novelty {
  std::string_view mark;  // a codec's tag or name, or bytes in the file's header
  const char* name;
  int avcodec_major, avcodec_minor;  // the first that reads it
  const char* av_release;            // the first whose wheel has that
};

inline constexpr Novelty kNovelties[] = {
    {"apv1", "APV", 62, 0, "16"},
    {"aPv1", "APV", 62, 0, "16"},
    {"aprn", "ProRes RAW", 62, 0, "16"},
    {"aprh", "ProRes RAW", 62, 0, "16"},
    {"RV60", "RealVideo 6", 62, 0, "16"},
    {"V_MPEGI/ISO/VVC", "VVC in Matroska", 62, 0, "16"},
    {"HXVS", "HXVS", 62, 28, "17.1"},
    {"HXVT", "HXVS", 62, 28, "17.1"},
    {"animated WebP", "animated WebP", 63, 0, "19"},
};

// The end of an error's message, if `text` has the mark of media that a newer av reads.
inline std::string advice_on_newer_av(std::string_view text) {
  for (const Novelty& novelty : kNovelties) {
    if (text.find(novelty.mark) != text.npos &&
        avcodec_version() < AV_VERSION_INT(0u + novelty.avcodec_major, novelty.avcodec_minor, 0)) {
      return concatenate("; ", novelty.name, " needs av ", novelty.av_release, " or newer");
    }
  }
  return {};
}

}  // namespace avdec::ff
