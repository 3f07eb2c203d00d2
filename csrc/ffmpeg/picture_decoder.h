// FFmpeg's video decoder, with each frame tagged by the packet that it came from.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/limits.h"
#include "bitstream/nal_units.h"
#include "ffmpeg/color_tags.h"
#include "ffmpeg/handles.h"
#include "ffmpeg/reference_guard.h"

namespace avdec {

class PictureDecoder {
 public:
  // A frame's `pts` is the packet_index that was given with its packet.
  using Receiver = std::function<void(Owned<AVFrame>)>;

  struct Options {
    int threads = 1;
    int reorder_depth = 0;
    // HEVC flags no concealed frame, so its errors are seen only if they fail the packet.
    bool fails_on_hevc_errors = false;
    bool invents_references = false;  // and shows the pictures that needed them
  };

  PictureDecoder(const AVCodecParameters& parameters, const Limits& limits, Options options);

  // These return false if the decoder reported an error: with threads, maybe of an earlier packet.
  [[nodiscard]] bool decode(AVPacket& packet, int64_t packet_index, const Receiver& receive);
  [[nodiscard]] bool drain(const Receiver& receive);

  // Makes the decoder read only the header of packets that hold no reference.
  void skip_non_references(bool skip);

  // Forgets all pictures, as is needed after a drain and before a jump.
  void flush();

  // By how many frames the stream's headers, or its pictures so far, say that it is reordered.
  int reorder_depth() const { return context_->has_b_frames; }

  // Those of the last picture that was decoded.
  ColorTags color_tags() const { return tags_of(*context_); }

 private:
  bool send(AVPacket& packet, int64_t packet_index, const Receiver& receive);
  bool receive_all(int send_status, const Receiver& receive);

  Limits limits_;
  std::unique_ptr<ReferenceGuard> guard_;  // where ff::kInventsHevcReferences
  Owned<AVCodecContext> context_;
  std::optional<NalFraming> hevc_framing_;
  int64_t last_packet_index_ = 0;
};

bool has_codec_threads(AVCodecID codec);

// Whether the decoder had to make up part of the picture.
inline bool is_concealed(const AVFrame& frame) {
  return frame.decode_error_flags != 0 || frame.flags & AV_FRAME_FLAG_CORRUPT;
}

uint64_t hash_pixels(const AVFrame& frame);

}  // namespace avdec
