// Counts the samples of Opus or Vorbis in Ogg or Matroska, without FFmpeg's demuxer.
#pragma once

#include "audio/audio_index.h"
#include "audio/misfit_finder.h"

namespace avdec {

// What FFmpeg has made of a stream as far as its first sample. That settles the priming and the
// start, in which its versions differ.
struct StreamHead {
  std::string_view format;
  const AudioIndex& index;  // of the packets so far, without the ends of `first_samples`
  ByteView extradata;
  AVRational time_base;
  int stated_sample_rate;  // the demuxer's, at which it counts Matroska's padding
  const MisfitFinder& misfits;
};

struct WalkedStream {
  std::vector<PacketStretch> stretches;
  std::vector<int64_t> first_samples;  // as an AudioIndex has them
  int64_t padding = 0;                 // what the last packet drops from its end
  int64_t last_timestamp = 0;
  int64_t last_duration_ticks = 0;  // 0 unless the container states it
  std::vector<Bytes> examples;      // the first packet of each length, and the last of all
};

// Nothing unless the stream is one undamaged clip whose timestamps follow the count of its samples.
//
// It goes through the whole file, because no page or block can vouch for those before it: a page
// that is lost or fails its checksum, a jump of the clock or a further link changes the number or
// the time of every later sample, and leaves no trace near them.
std::optional<WalkedStream> walk_stream(Input& input, const StreamHead& head);

}  // namespace avdec
