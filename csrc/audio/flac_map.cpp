#include "audio/flac_map.h"

#include <algorithm>
#include <cstring>

#include "audio/flac_checksum.h"

namespace avdec {
namespace {

constexpr int64_t kSearchStepBytes = 2048;
// To pass over this much costs as little as another guess.
constexpr int64_t kNearBytes = 16 * 1024;
constexpr int kMostFalseHeaders = 8;
// Files that were joined end to end restart their numbers, which a few looks along the file show.
// Without a total to compare the last frame with, there have to be more of them.
constexpr int kLooks = 3;
constexpr int kLooksWithoutTotal = 15;

}  // namespace

std::optional<FlacMap> FlacMap::survey(ReadWindow& window, const FlacStreamInfo& stream,
                                       int64_t frames_position) {
  const auto header = parse_flac_frame_header(window.view(frames_position, kLongestFlacHeader));
  if (!header || header->number != 0) return std::nullopt;
  FlacMap map({frames_position, 0, *header});
  const int64_t largest_bytes = stream.largest_frame_bytes;
  const std::optional<FlacFrame> last = map.find_last_frame(window, stream);
  if (!last) return std::nullopt;
  map.ends_with_checksum_ =
      passes_flac_checksum(window.view(last->position, window.input().size() - last->position));
  // The last frame of a file that was joined to one of the same length lies too far out.
  const int64_t distance = last->position - frames_position;
  if (largest_bytes && !header->counts_samples && distance > last->header.number * largest_bytes) {
    return std::nullopt;
  }

  std::vector<FlacFrame>& landmarks = map.landmarks_;
  const int looks = stream.total_samples ? kLooks : kLooksWithoutTotal;
  const auto look_bytes = static_cast<int64_t>(4 * window.shortest_read_bytes());
  std::vector<ByteRange> places;
  for (int i = 1; i <= looks; ++i) {
    const int64_t position = frames_position + distance / (looks + 1) * i;
    places.push_back({position, position + look_bytes});
  }
  window.input().announce(places);
  for (const ByteRange& place : places) {
    if (place.start <= landmarks.back().position) continue;
    const auto frame = map.find_frame(window, place.start, last->position, 0, INT64_MAX);
    if (frame) landmarks.push_back(*frame);
  }
  if (distance > 0) landmarks.push_back(*last);
  const auto overlap = std::ranges::adjacent_find(
      landmarks, [](const auto& a, const auto& b) { return a.end_sample() > b.first_sample; });
  return overlap == landmarks.end() ? std::optional(std::move(map)) : std::nullopt;
}

std::optional<FlacFrame> FlacMap::frame_with(ReadWindow& window, int64_t sample) const {
  std::optional<FlacFrame> frame = frame_near(window, sample);
  while (frame && frame->end_sample() <= sample) frame = frame_after(window, *frame);
  return frame;
}

// Asking for the exact number first keeps audio data that looks like a header from cutting a frame.
std::optional<FlacFrame> FlacMap::frame_after(ReadWindow& window, const FlacFrame& frame,
                                              int64_t least_bytes) const {
  const int64_t sample = frame.end_sample(), size = window.input().size();
  if (sample >= length()) return std::nullopt;
  const int64_t start = frame.position + least_bytes;
  const int64_t limit = std::min(size, frame.position + kLargestFlacFrameBytes);
  const std::optional<FlacFrame> next = find_frame(window, start, limit, sample, sample);
  return next ? next : find_frame(window, start, size, sample, length() - 1);
}

std::optional<FlacFrame> FlacMap::frame_at(int64_t position, ByteView data) const {
  const FlacFrameHeader& first = landmarks_.front().header;
  const std::optional<FlacFrameHeader> header = parse_flac_frame_header(data);
  if (!header || header->format != first.format || header->counts_samples != first.counts_samples) {
    return std::nullopt;
  }
  return FlacFrame{position, header->number * (header->counts_samples ? 1 : first.length), *header};
}

// The first frame that starts in [position, limit) with a sample of [lowest, highest].
std::optional<FlacFrame> FlacMap::find_frame(ReadWindow& window, int64_t position, int64_t limit,
                                             int64_t lowest, int64_t highest) const {
  for (; position < limit; position += kSearchStepBytes) {
    const ByteView data = window.view(position, kSearchStepBytes + kLongestFlacHeader);
    const int64_t count = std::min(kSearchStepBytes, limit - position);
    for (int64_t at = 0; at < count; ++at) {
      const void* mark = std::memchr(&data[at], 0xff, count - at);
      if (!mark) break;
      at = static_cast<const uint8_t*>(mark) - data.data();
      const std::optional<FlacFrame> frame = frame_at(position + at, data.subspan(at));
      if (frame && frame->first_sample >= lowest && frame->first_sample <= highest) return frame;
    }
  }
  return std::nullopt;
}

// Nothing if it is of another format, or does not end at the stream's total.
std::optional<FlacFrame> FlacMap::find_last_frame(ReadWindow& window,
                                                  const FlacStreamInfo& stream) const {
  const int64_t first = landmarks_.front().position, file_bytes = window.input().size();
  const int64_t likely_bytes = stream.largest_frame_bytes ? stream.largest_frame_bytes : kNearBytes;
  int headers_passed = 0;
  int64_t searched_from = file_bytes;
  for (int64_t size = std::min(likely_bytes, kNearBytes); size < 4 * kLargestFlacFrameBytes;
       size *= 4) {
    const int64_t start = std::max(first, file_bytes - size);
    const ByteView data = window.view(start, size), unsearched = data.first(searched_from - start);
    for (auto mark = unsearched.rbegin();
         (mark = std::find(mark, unsearched.rend(), 0xff)) != unsearched.rend();) {
      const int64_t offset = unsearched.rend() - ++mark;
      const ByteView rest = data.subspan(offset);
      if (!parse_flac_frame_header(rest)) continue;
      const std::optional<FlacFrame> frame = frame_at(start + offset, rest);
      const bool fits =
          frame && (!stream.total_samples || frame->end_sample() == stream.total_samples);
      if (fits && !headers_passed) return frame;
      // Audio data may look like a header. A frame that truly ends the file has its checksum there.
      if (passes_flac_checksum(rest)) return fits ? frame : std::nullopt;
      if (++headers_passed > kMostFalseHeaders) return std::nullopt;
    }
    if ((searched_from = start) == first) break;
  }
  return std::nullopt;
}

// A frame that starts at or shortly before a sample.
FlacFrame FlacMap::frame_near(ReadWindow& window, int64_t sample) const {
  const auto after = std::ranges::upper_bound(landmarks_, sample, {}, &FlacFrame::first_sample);
  FlacFrame low = after[-1];
  if (after == landmarks_.end()) return low;
  FlacFrame high = *after;
  int64_t limit = high.position;  // no frame starts from here to `high`
  for (int step = 1; low.end_sample() <= sample && limit - low.position > kNearBytes; ++step) {
    const double bytes_per_sample = static_cast<double>(high.position - low.position) /
                                    static_cast<double>(high.first_sample - low.first_sample);
    const auto ahead = static_cast<double>(sample - low.end_sample());
    // Guesses by the bit rate converge fast on sound, and halving does on anything.
    const int64_t distance =
        step % 4 ? static_cast<int64_t>(ahead * bytes_per_sample) : (limit - low.position) / 2;
    const int64_t guess = std::clamp(low.position + distance, low.position + 1, limit - 1);
    const auto frame = find_frame(window, guess, limit, low.end_sample(), high.first_sample - 1);
    if (frame && frame->first_sample <= sample) {
      low = *frame;
    } else {
      high = frame.value_or(high);
      limit = guess;
    }
  }
  return low;
}

}  // namespace avdec
