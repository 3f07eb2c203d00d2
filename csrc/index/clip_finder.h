// Finds the clips that a stream was joined from, and the colour tags of each.
//
// FFmpeg's decoders keep a tag until a later header states another, and give an untagged frame the
// tags that hold when it comes out. What a frame is tagged with would thus depend on the packets
// decoded before and after it. So a new decoder is asked about each clip alone.
#pragma once

#include <map>

#include "bitstream/classifier.h"
#include "index/video_index.h"

namespace avdec {

class ClipFinder {
 public:
  ClipFinder(Container& container, const StreamHeader& header)
      : container_(container), header_(header) {}

  // For each packet in decode order, just after `classifier` has inspected it.
  void add(int32_t packet_index, const std::function<ByteView()>& read_packet,
           const PacketFacts& facts, const Classifier& classifier);

  // Empty unless there are several.
  std::vector<Clip> clips() const;

 private:
  struct Beginning {
    int32_t packet_index;
    uint64_t sequence_key;
  };

  struct Answer {
    ColorTags tags;
    bool is_sound;
  };

  void ask_about_first_clip();
  Owned<AVCodecParameters> parameters_with(const ColorTags& tags) const;
  Answer ask_decoder(const AVCodecParameters& codec, AVPacket& sample);

  Container& container_;
  const StreamHeader& header_;
  std::vector<Beginning> beginnings_;
  Owned<AVPacket> first_sample_;  // decoded only if a second clip follows
  bool is_first_sample_a_start_ = false;
  ColorTags defaults_;                  // for what a clip does not state
  std::map<uint64_t, ColorTags> tags_;  // by sequence key
};

}  // namespace avdec
