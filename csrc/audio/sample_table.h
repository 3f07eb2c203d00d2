// An MP4 audio track's packets and their lengths, from the table that FFmpeg has parsed.
#pragma once

#include <optional>

#include "audio/audio_index.h"

namespace avdec {

// The header's duration. Nothing outside an unfragmented MP4, if the file ends before the track, or
// if the table contradicts it.
std::optional<double> whole_mp4_duration(const StreamHeader& header, AVStream& stream,
                                         int64_t file_bytes);

// Of the packets that the edit shows, if all but PCM's are `usual_length` long.
double count_shown_samples(AVStream& stream, int pcm_block_bytes, int64_t usual_length);

class SampleTable {
 public:
  struct Entry {
    PacketRecord record;  // without a checksum
    int64_t length;       // in samples
    bool is_hidden;
  };

  // `head` holds the first packets as the demuxer gave them, the last of them `usual_length` long.
  // Nothing where the table does not tell the packets' bytes or lengths.
  static std::optional<SampleTable> of(const StreamHeader& header, const AVCodecParameters& codec,
                                       AVStream& stream, Input& input, const AudioIndex& head,
                                       int64_t usual_length);

  // Of a truncated file, the packets that begin within it.
  int size() const { return size_; }
  Entry at(int packet_index) const;

 private:
  SampleTable(AVStream& stream, int64_t file_bytes, int pcm_block_bytes, int64_t usual_length);

  const AVIndexEntry& entry(int packet_index) const;
  bool count_packets();
  bool starts_with(const AudioIndex& head, Input& input) const;
  Bytes head_of(int packet_index, Input& input) const;
  bool is_one_clip(const AVCodecParameters& codec, int first, Input& input) const;
  bool has_more_opus_streams(const AVCodecParameters& codec, Input& input) const;
  bool has_steady_durations(int first, double samples_per_tick, int tolerance) const;

  AVStream* stream_;
  int64_t file_bytes_;
  int pcm_block_bytes_;
  int64_t usual_length_;
  int size_ = 0;
};

}  // namespace avdec
