#include "demux/mp3_header.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "demux/id3.h"
#include "io/read_window.h"

namespace avdec {
namespace {

constexpr int64_t kLongestPlainTagBytes = 16 * 1024;
// FFmpeg's probe is sure of the format after seven frames, and averages the bit rate over 50.
constexpr int kFramesForFormat = 8;
constexpr int kFramesForBitRate = 64;
constexpr int kDecoderDelay = 529;
constexpr int kVbriOffset = 36;

// Without a picture, and without iTunes' count of the priming, which may be in UTF-16.
bool is_plain_tag(const Bytes& tag) {
  std::string text(tag.begin(), tag.end());
  std::erase(text, '\0');
  return text.find("PIC") == text.npos && text.find("iTunSMPB") == text.npos;
}

// Xing's fields are flags, frames, bytes, a table and a quality. LAME's follow them.
bool read_xing_frame(ByteView tag, int64_t file_bytes, Mp3Layout& layout) {
  constexpr uint64_t kHasCounts = 3, kHasTable = 4, kHasQuality = 8;
  constexpr size_t kCountsBytes = 16, kTableBytes = 100, kDelaysOffset = 21;
  if (tag.size() < kCountsBytes) return false;
  const uint64_t flags = big_endian(&tag[4], 4);
  const auto frames = static_cast<int64_t>(big_endian(&tag[8], 4));
  const auto bytes = static_cast<int64_t>(big_endian(&tag[12], 4));
  const size_t lame =
      kCountsBytes + (flags & kHasTable ? kTableBytes : 0) + (flags & kHasQuality ? 4 : 0);
  // FFmpeg takes a file that is longer by a sixteenth for several.
  if ((flags & kHasCounts) != kHasCounts || frames < kFramesForFormat || bytes == 0 ||
      file_bytes - bytes > bytes / 16 || tag.size() < lame + kDelaysOffset + 3) {
    return false;
  }
  layout.stated_frames = frames;
  if (has_text(tag, 0, "Xing")) {
    const int64_t samples = frames * layout.first_frame.length;
    layout.bit_rate = (8 * bytes * layout.first_frame.sample_rate + samples / 2) / samples;
  }
  if (has_text(tag, lame, "LAME") || has_text(tag, lame, "Lavf") || has_text(tag, lame, "Lavc")) {
    const auto delays = static_cast<int>(big_endian(&tag[lame + kDelaysOffset], 3));
    layout.priming = delays >> 12;
    layout.padding = delays & 0xfff;
    layout.decoder_delay = kDecoderDelay;
  }
  return true;
}

// Takes the bit rate from the frames unless the header has given one.
bool check_first_frames(ReadWindow& window, Mp3Layout& layout) {
  const bool has_bit_rate = layout.bit_rate > 0;
  int64_t position = layout.frames_position;
  int first_mode = 0;
  for (int i = 0; i < (has_bit_rate ? kFramesForFormat : kFramesForBitRate); ++i) {
    if (i >= kFramesForFormat && position == window.input().size()) break;
    const ByteView header = window.view(position, kMp3HeaderBytes);
    const std::optional<Mp3Frame> frame = parse_mp3_frame(header);
    if (!frame || !frame->has_format_of(layout.first_frame)) return false;
    const int mode = header[3] & 0xcf;  // all but the joint stereo's extension
    if (i == 0) std::tie(layout.first_frame, first_mode) = std::pair(*frame, mode);
    if (i == 1 && mode != first_mode) return false;  // FFmpeg skips the first as junk
    if (!has_bit_rate && frame->bit_rate != layout.first_frame.bit_rate) return false;
    position += frame->bytes;
    if (position > window.input().size()) return false;
  }
  if (!has_bit_rate) layout.bit_rate = layout.first_frame.bit_rate;
  return true;
}

}  // namespace

std::optional<Mp3Layout> read_mp3_header(Input& input) {
  const int64_t position = id3_bytes(input.read(0, kId3HeaderBytes));
  if (position > kLongestPlainTagBytes) return std::nullopt;
  const std::optional<Mp3Frame> first = parse_mp3_frame(input.read(position, kMp3HeaderBytes));
  if (!first || !is_plain_tag(input.read(0, position))) return std::nullopt;

  Mp3Layout layout{*first, position};
  ReadWindow window(input);
  const ByteView frame = window.view(position, first->bytes);
  // FFmpeg looks there even if a checksum comes first.
  const size_t offset = kMp3HeaderBytes + first->side_info_bytes();
  if (frame.size() < kVbriOffset + 4 || has_text(frame, kVbriOffset, "VBRI")) return std::nullopt;
  if (has_text(frame, offset, "Xing") || has_text(frame, offset, "Info")) {
    if (!read_xing_frame(frame.subspan(offset), input.size() - position, layout))
      return std::nullopt;
    layout.frames_position += first->bytes;
  }
  return check_first_frames(window, layout) ? std::optional(layout) : std::nullopt;
}

}  // namespace avdec
