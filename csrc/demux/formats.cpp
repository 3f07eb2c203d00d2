#include "demux/formats.h"

#include <algorithm>
#include <string_view>

#include "demux/id3.h"

namespace avdec {
namespace {

// Not .ul, .al or .raw, whose sample rate would be a guess.
constexpr std::string_view kHeaderlessSuffixes[] = {".gsm",    ".g722", ".722",    ".tco",  ".rco",
                                                    ".g723_1", ".g728", ".g729",   ".sln",  ".sbc",
                                                    ".msbc",   ".aptx", ".aptxhd", ".dfpwm"};

constexpr size_t kSignatureBytes = 12;
constexpr int64_t kTarMarkOffset = 257;
constexpr size_t kHeaderTextBytes = 8192;
// FFmpeg probes at most 1 MiB. With too little of that behind an ID3 tag, it goes by the suffix.
constexpr int64_t kLongId3Bytes = 1 << 19;

// The formats that taggers put cover art in front of. MP3 is FFmpeg's own guess.
const char* format_behind_id3(ByteView head) {
  if (head.size() >= 2 && head[0] == 0xff && (head[1] & 0xf6) == 0xf0) return "aac";
  if (has_text(head, 0, "\x0b\x77") && head.size() > 5) return head[5] >> 3 > 10 ? "eac3" : "ac3";
  if (has_text(head, 0, "fLaC")) return "flac";
  if (has_text(head, 0, "MAC ")) return "ape";
  if (has_text(head, 0, "TTA1")) return "tta";
  return nullptr;
}

const char* format_name(Input& input) {
  // These spare the commonest files a round through every demuxer's probe.
  const Bytes head = input.read(0, kSignatureBytes);
  if (has_text(head, 4, "ftyp")) return "mov";
  if (has_text(head, 0, "\x1a\x45\xdf\xa3")) return "matroska";
  if (has_text(head, 0, "fLaC")) return "flac";
  if (has_text(head, 0, "OggS")) return "ogg";
  if (has_text(head, 0, "RIFF") && has_text(head, 8, "WAVE")) return "wav";
  // FFmpeg would find the first member's sound in it, and run on through the others.
  if (has_text(input.read(kTarMarkOffset, kSignatureBytes), 0, "ustar")) {
    throw Error(
        ErrorKind::kInvalidMedia,
        "this is a tar file; list its members with avdec.Catalog, or give offset and length");
  }
  const int64_t tag_bytes = id3_bytes(head);
  if (tag_bytes < kLongId3Bytes) return nullptr;
  return format_behind_id3(input.read(tag_bytes, kSignatureBytes));
}

}  // namespace

const AVInputFormat* format_from_signature(Input& input) {
  const char* name = format_name(input);
  return name ? ff::av_find_input_format(name) : nullptr;
}

std::string header_text(Input& input) {
  const Bytes head = input.read(0, kHeaderTextBytes);
  return {head.begin(), head.end()};
}

// It reads as a local file, which keeps ff_configure_buffers_for_index from growing the read buffer
// to megabytes.
std::string name_for_probing(const Input& input) {
  const bool is_headerless = std::ranges::count(kHeaderlessSuffixes, input.suffix()) > 0;
  return is_headerless ? "input" + input.suffix() : "input";
}

}  // namespace avdec
