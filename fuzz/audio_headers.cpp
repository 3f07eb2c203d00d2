// The input is a WAV, FLAC, MP3 or Ogg file, or the headers of a Vorbis or Opus stream and a
// packet.
#include <algorithm>
#include <cstdlib>

#include "audio/flac_frames.h"
#include "audio/ogg_links.h"
#include "audio/opus_packets.h"
#include "audio/vorbis_setup.h"
#include "demux/mp3_header.h"
#include "demux/wav_header.h"
#include "memory_input.h"

using namespace avdec;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input = memory_input({data, size});
  if (const std::optional<WavLayout> layout = read_wav_header(input)) {
    if (layout->data_bytes < 0 || layout->data_position + layout->data_bytes > input.size()) {
      std::abort();
    }
    may_be_compressed(input, *layout);
  }
  if (const std::optional<Mp3Layout> layout = read_mp3_header(input)) {
    const Bytes frame = input.read(layout->frames_position, kLargestMp3FrameBytes);
    if (std::ssize(frame) < layout->first_frame.bytes || layout->bit_rate <= 0) std::abort();
    has_valid_side_info(layout->first_frame, frame);
  }
  if (const std::optional<FlacFrameHeader> frame = parse_flac_frame_header({data, size})) {
    stream_info_for(*frame, ByteView(data, size).last(std::min<size_t>(size, kStreamInfoBytes)));
  }
  find_flac_streams(input);
  ends_with_last_ogg_page(input);
  int64_t previous = -1;
  for (const OggLink& link : find_ogg_links(input, 0)) {
    if (link.position <= previous || link.position >= input.size()) std::abort();
    previous = link.position;
  }
  if (size > 0) {
    const ByteView packet = ByteView(data, size).last(std::min<size_t>(size, 1 + data[size - 1]));
    OpusStreams({data, size}).sign_of_more(packet);
    if (const std::optional<VorbisSetup> setup = VorbisSetup::parse({data, size})) {
      setup->fit_of(packet);
    }
  }
  return 0;
}
