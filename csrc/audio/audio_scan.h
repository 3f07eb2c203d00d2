// Builds an AudioIndex as cheaply as the stream allows.
#pragma once

#include <unordered_map>

#include "audio/codec_rules.h"
#include "audio/frame_grid.h"
#include "audio/frame_walker.h"
#include "audio/index_builder.h"
#include "audio/misfit_finder.h"
#include "audio/packet_decoder.h"

namespace avdec {

struct UsedDecoder {
  PacketDecoder decoder;
  std::vector<Bytes> packets;
};

// The first packets are decoded, which gives the format and the priming. The rest comes from the
// MP4 sample table or a walk over pages or blocks if that serves, else from reading every packet
// and decoding those whose shape is new. After any method has thrown, the scan is of no further
// use.
class AudioScan {
 public:
  // Reads as far as the first sample. With `decodes_all` no packet's length is taken on trust.
  AudioScan(Container& container, const StreamHeader& header, bool decodes_all);

  AudioFormat format() { return builder_.index().format; }

  // An MP4's own, if its table bears that out without more reading.
  std::optional<double> mp4_duration();

  AudioIndex finish();

  // After finish(): the demuxer, which now knows where the stream's packets are.
  std::unique_ptr<Demuxer> release_demuxer() { return std::move(demuxer_); }

  // After finish(): the decoder and all the packets that it has seen, if they were few and sound.
  std::optional<UsedDecoder> release_decoder();

 private:
  AVStream& stream() { return demuxer_->stream(header_.stream_index); }
  bool read(AVPacket& packet);
  void add_next_packet();
  void add_undecodable_packet();
  PacketYield decode_current();
  PacketYield decode(AVPacket* packet);
  std::optional<double> stamped_length() const;
  bool timestamps_allow(int64_t length) const;
  PacketYield allow_for_damage(const PacketYield& decoded, bool has_shape);
  int64_t count_merged_frames(bool has_shape);
  bool add_sample_table();
  std::optional<WalkedStream> walk();
  AudioIndex read_to_end();
  void drain();
  std::vector<ForeignClip> foreign_clips();
  double stated_duration() const;

  Container& container_;
  const StreamHeader& header_;
  std::unique_ptr<Demuxer> demuxer_;
  std::unique_ptr<FrameWalker> walker_;
  bool is_walking_ = false;
  bool has_clock_;
  AudioIndexBuilder builder_;
  Owned<AVPacket> previous_ = make_packet();
  Owned<AVPacket> current_ = make_packet();
  Owned<AVPacket> next_ = make_packet();
  bool has_next_;
  Owned<AVCodecParameters> codec_;
  bool decodes_all_;
  PacketDecoder decoder_;
  std::optional<std::vector<Bytes>> decoded_packets_{std::in_place};  // for release_decoder()
  bool decoder_saw_previous_ = true;
  PacketShapes shapes_;
  MisfitFinder misfits_;
  std::optional<int64_t> first_unheeded_change_;
  std::vector<ForeignClip> undecodable_clips_;
  FrameGrid grid_;
  std::unordered_map<uint64_t, PacketYield> yields_by_shape_;
  PacketYield usual_;  // of the latest packet that gave samples, without its trimming
  std::optional<PacketYield> drained_;
};

}  // namespace avdec
