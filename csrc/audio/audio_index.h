// Which samples each packet of an audio stream gives. A plain value, shared between readers.
#pragma once

#include <vector>

#include "audio/sample_source.h"
#include "demux/packet_cursor.h"

namespace avdec {

enum class PacketState {
  kGood,
  kJunk,  // rejected by the decoder, and no time is missing: a tag, or a cut first or last packet
  kDamaged,  // rejected, but it keeps its place so that later samples keep theirs
  kForeign,  // of a joined clip that needs another description; it keeps its place too
};

// A packet that does not simply give all that it decodes to.
struct IrregularPacket {
  int64_t packet_index;
  int64_t dropped_front = 0;
  int64_t dropped_back = 0;
  PacketState state = PacketState::kGood;
};

enum class AudioIndexOrigin {
  kSampleTable,  // the records have no checksums
  kScan,         // one packet of each shape was decoded
  kDecode,       // every packet was
  kWalk,         // the pages or blocks were walked, and there are stretches in place of records
};

// Packets that follow each other, and are fetched together.
struct PacketStretch {
  int64_t position;  // where a walk resumes
  int64_t first_packet;
  uint32_t checksum;
};

struct AudioIndex {
  static constexpr int kVersion = 3;
  static constexpr int kWalkVersion = 4;  // differs only in having stretches

  int version = kVersion;  // of the format that it was stored in
  AudioIndexOrigin origin = AudioIndexOrigin::kScan;
  AudioFormat format;
  AVCodecID codec = AV_CODEC_ID_NONE;  // a parser may have corrected the header's
  int64_t samples_per_packet = 0;      // in the first one that gave any
  bool changes_configuration = false;  // so a decoder has to see every packet from the first
  double duration = 0;
  std::vector<PacketRecord> packets;
  std::vector<PacketStretch> stretches;
  // For each packet, then for what draining the decoder gives, then the total.
  std::vector<int64_t> first_samples;
  std::vector<IrregularPacket> irregular;  // in order
  std::vector<AudioSpan> spans;
  // In order, those that state a channel layout which the packets after them rely on.
  std::vector<int64_t> layout_packets;

  int64_t packet_count() const { return std::ssize(first_samples) - 2; }
  // The packet that gives a sample; packet_count() stands for the draining.
  int64_t packet_of(int64_t sample) const;
  int64_t length_of(int64_t packet_index) const {
    return first_samples[packet_index + 1] - first_samples[packet_index];
  }
  IrregularPacket irregularity_of(int64_t packet_index) const;
  int sample_rate_at(int64_t sample) const;
  bool has_rejected_packet() const;

  // Whether the samples bear out a duration from a header or from timestamps.
  bool allows_duration(double seconds) const;

  // Whether the avdec that stored it had a fault that may show in it, so that it has to be rebuilt.
  bool may_be_wrong(const AVCodecParameters& header, AVRational time_base) const;

  Bytes to_bytes() const;
  // Throws kArgument for bytes that to_bytes() cannot have made.
  static AudioIndex from_bytes(ByteView data);
};

}  // namespace avdec
