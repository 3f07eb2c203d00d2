// What avdec knows about each audio codec. One that is not listed is decoded from its start.
#pragma once

#include <optional>

#include "ffmpeg/handles.h"

namespace avdec {

enum class PacketLengths {
  kConstant,  // the format fixes them
  kUsuallyConstant,
  kVarying,
};

struct CodecRules {
  // Whether a decoder that starts mid-stream settles. It then needs the run-up below.
  bool can_start_midway = false;
  int run_up_packets = 0;
  int run_up_samples = 0;
  int run_up_bytes = 0;  // of data that later packets may borrow, before the run-up's packets
  PacketLengths lengths = PacketLengths::kVarying;
  // How many samples the decoder may hold back until a later packet.
  int largest_lag = 0;
  // If not null, a run-up of this many samples does where all of its packets settle quickly.
  int short_run_up_samples = 0;
  bool (*settles_quickly)(ByteView packet) = nullptr;

  // Whether a packet's samples depend on the packets before it.
  bool has_state() const { return run_up_packets > 0 || run_up_samples > 0; }
};

// `samples_per_packet` shows whether AAC has SBR.
CodecRules rules_for(const AVCodecParameters& codec, int64_t samples_per_packet);

// Whether nothing in a packet tells its sample rate.
bool has_rate_only_in_header(const AVCodecParameters& codec);

// The bytes in one sample of every channel; 0 unless the codec is plain interleaved PCM.
int pcm_block_bytes(const AVCodecParameters& codec);

// Whether an AAC packet begins with a program configuration, which holds until the next one.
bool states_aac_layout(ByteView packet);

// Sorts a stream's packets by their headers, so that all of one shape decode to the same length and
// rate. Decoding one packet of each shape then gives every packet's position.
class PacketShapes {
 public:
  explicit PacketShapes(const AVCodecParameters& codec);

  // Takes every packet in order. Nothing where only decoding can tell.
  std::optional<uint64_t> shape_of(ByteView packet);

 private:
  struct VorbisDeleter {
    void operator()(AVVorbisParseContext* parser) const { ff::av_vorbis_parse_free(&parser); }
  };

  std::optional<uint64_t> vorbis_shape(ByteView packet);

  const AVCodecParameters& codec_;
  bool is_sized_by_bytes_;
  std::unique_ptr<AVVorbisParseContext, VorbisDeleter> vorbis_;
};

}  // namespace avdec
