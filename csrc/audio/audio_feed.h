// The packets of an indexed audio stream, by number.
#pragma once

#include "audio/audio_index.h"
#include "audio/stretch_reader.h"

namespace avdec {

// Reads a packet's bytes straight from the file where they lie there in one piece, which needs no
// demuxer and no seek. Otherwise asks a PacketCursor, or for a walked stream a StretchReader.
class AudioFeed {
 public:
  // `demuxer`, if not null, has been used on this stream and may stand anywhere.
  AudioFeed(Container& container, int stream_index, const AudioIndex& index,
            std::unique_ptr<Demuxer> demuxer);

  // Packets up to `last_wanted` may be fetched along with this one. Throws kDamagedMedia if the
  // file does not hold what the index says.
  void read(int64_t packet_index, int64_t last_wanted, AVPacket& packet);

 private:
  bool find(int64_t packet_index, int64_t last_wanted, AVPacket& packet);
  bool read_directly(int64_t packet_index, int64_t last_wanted, AVPacket& packet);
  ByteView fetch(int64_t packet_index, int64_t last_wanted);

  Input& input_;
  const AudioIndex& index_;
  PacketCursor cursor_;
  std::optional<StretchReader> stretches_;
  // The sizes that the container's header before a packet's bytes can have; empty once that fails.
  std::vector<int> header_sizes_;
  int64_t window_position_ = 0;
  Bytes window_;
  int64_t next_index_ = 0;
};

}  // namespace avdec
