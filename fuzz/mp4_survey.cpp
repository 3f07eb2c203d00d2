// The input is an MP4 file, or several that were joined.
#include "demux/mp4_survey.h"

#include <algorithm>
#include <cstdlib>

#include "memory_input.h"

using namespace avdec;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input = memory_input({data, size});
  try {
    const std::optional<Mp4Movie> movie = read_mp4_movie(input);
    if (!movie) return 0;
    const Mp4Survey survey = survey_mp4(input, *movie);
    if (survey.parts.at(0).start != 0 ||
        !std::ranges::is_sorted(survey.parts, {}, &FilePart::start) ||
        !std::ranges::is_sorted(survey.losses, {}, &ByteRange::end)) {
      std::abort();
    }
    for (const FilePart& part : survey.parts) {
      for (const auto& [track_id, descriptions] : part.descriptions) {
        descriptions.isolate(descriptions.number_at(size / 2));
      }
    }
  } catch (const Error&) {
  }
  return 0;
}
