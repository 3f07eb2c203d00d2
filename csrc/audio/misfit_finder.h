// Finds the Vorbis, Opus and ALAC packets whose bytes show that they need another header.
#pragma once

#include <set>

#include "audio/foreign_clip.h"
#include "audio/opus_packets.h"
#include "audio/vorbis_setup.h"
#include "demux/packet_walk.h"
#include "ffmpeg/handles.h"

namespace avdec {

class MisfitFinder {
 public:
  explicit MisfitFinder(const AVCodecParameters& codec);

  // Takes every packet in order.
  void add(ByteView packet);
  // The same for several, of which it need not look at most.
  void add(std::span<const WalkedPacket> packets);

  // Null for other codecs, and where the headers are beyond it.
  const VorbisSetup* vorbis_setup() const { return vorbis_ ? &*vorbis_ : nullptr; }

  std::vector<ForeignClip> finish();

 private:
  void catch_up();
  PacketFit alac_fit_of(ByteView packet);
  void note(PacketFit fit, int64_t packet_index, uint64_t sign);
  void end_clip();

  bool is_alac_;
  std::optional<int> alac_low_bytes_;
  std::optional<OpusStreams> opus_;
  std::optional<VorbisSetup> vorbis_;
  int64_t packet_count_ = 0;
  std::vector<Bytes> unchecked_;  // kept for their capacity: only the first few count
  size_t unchecked_count_ = 0;
  bool has_met_own_ = false;
  int64_t own_streak_ = 0;
  std::optional<ForeignClip> suspect_;
  std::set<uint64_t> signs_;  // against the suspect; in Opus a steady tone may repeat one
  std::vector<ForeignClip> clips_;
};

}  // namespace avdec
