// Decodes runs, and stays where the last one ended so that the next may go on from there.
#pragma once

#include <map>

#include "ffmpeg/picture_decoder.h"
#include "video/damage_map.h"
#include "video/packet_feed.h"
#include "video/plan.h"

namespace avdec {

enum class RunMode {
  kDrain,     // stop at the run's last packet
  kStayOpen,  // read on until the frames have come out, and keep what follows them
  kCareful,   // leave nothing out, and go on after errors; needs one thread, to tell whose they are
};

struct RunReport {
  std::vector<int32_t> frame_indices;  // delivered, and not in doubt apart from `errors`
  std::vector<DamagedPacket> errors;
  bool is_unexpected = false;  // a frame came out of order, or not at all
};

class RunDecoder {
 public:
  using Deliver = std::function<void(int32_t frame_index, const AVFrame&)>;

  RunDecoder(Container& container, const StreamHeader& header, const VideoIndex& index,
             const DamageMap& damage, int codec_threads);

  int codec_threads() const { return codec_threads_; }

  // Whether the run can be done without a jump.
  bool continues_into(const Run& run) const;
  int32_t next_packet_index() const { return feed_.next_packet_index(); }

  // A frame may be delivered and then found to be in doubt: only the report counts.
  RunReport decode(const Run& run, RunMode mode, const Deliver& deliver);

  // An estimate: FFmpeg does not tell.
  int64_t held_bytes() const;

 private:
  void jump_to(const StartPoint& start);
  void feed(int32_t last_packet_index);
  void send(InspectedPacket& item);
  void read_on_until_settled();
  void drain();
  void check_packets_that_may_precede();
  void take(Owned<AVFrame> frame);
  int32_t identify(const AVFrame& frame);
  bool is_wanted(int32_t frame_index) const;
  bool must_stop() const;
  void withdraw_doubtful_frames();

  Input& input_;
  const StreamHeader& header_;
  const VideoIndex& index_;
  const DamageMap& damage_;
  int codec_threads_;
  int64_t frame_bytes_ = 0;  // of the last that came out
  PacketFeed feed_;
  std::optional<PictureDecoder> decoder_;

  // Since the last jump:
  bool is_open_ = false;  // the decoder takes the feed's next packet
  int32_t last_sent_packet_index_ = 0;
  int32_t last_frame_out_ = -1;
  int32_t first_kept_frame_ = INT32_MAX;    // from it on, no frame has been left out or dropped
  std::map<int32_t, Owned<AVFrame>> kept_;  // those of them that have come out
  // Packets whose frames have yet to come out, and whether each is a reference. Concealment shows
  // only on a frame, which may come out after frames that were predicted from it.
  std::map<int32_t, bool> unsettled_;

  // During decode():
  const Run* run_ = nullptr;
  RunMode mode_ = RunMode::kDrain;
  const Deliver* deliver_ = nullptr;
  RunReport report_;
};

}  // namespace avdec
