// FFmpeg's decoder for one audio stream, one packet at a time.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "audio/uncoded_channels.h"
#include "ffmpeg/handles.h"
#include "io/input.h"

namespace avdec {

// Trims nothing: priming and padding stay in the frames, and are named by their side data.
// Follows clips that were joined under the first one's description, where their packets allow it.
class PacketDecoder {
 public:
  PacketDecoder(const AVCodecParameters& codec, AVRational time_base, Input& input);

  // Known before the first packet only for codecs that the header describes in full.
  AVSampleFormat sample_format() const { return context_->sample_fmt; }

  // As the decoder is configured now. FFmpeg labels the first MP3 frame of a new rate with the old
  // one, and a frame may have fewer channels than these.
  int sample_rate() const { return context_->sample_rate; }
  int channels() const { return context_->ch_layout.nb_channels; }

  // Whether the rate, layout or sample format has changed since the opening or the last flush().
  bool has_changed_format() const { return has_changed_format_; }

  // Decodes a packet, or with null what the decoder still holds. False if it is rejected.
  // Bytes that fail behind a good frame, such as padding, do not reject it.
  [[nodiscard]] bool decode(AVPacket* packet);

  // Readies the decoder for a packet from elsewhere. Its noise generators carry on.
  void flush();

  // What the last packet gave. The caller may move from the frames.
  std::span<const Owned<AVFrame>> frames() const { return {frames_.data(), frame_count_}; }
  int64_t sample_count() const { return sample_count_; }
  bool left_bytes_over() const { return left_bytes_over_; }

 private:
  struct Format {
    int sample_rate;
    int channels;
    uint64_t speakers;
    int sample_format;

    bool operator==(const Format&) const = default;
  };

  bool exchange(AVPacket* packet);
  void follow_description(ByteView extradata);
  bool repair_frames();
  bool refit_to_aac(const AVPacket& packet);
  bool refit_to_flac(const AVPacket& packet);
  void note_format(AVFrame& frame);

  Input& input_;
  Owned<AVCodecParameters> parameters_;  // for opening the decoder again
  Owned<AVCodecContext> context_;
  MarkRestorer mark_restorer_;
  std::vector<Owned<AVFrame>> frames_;
  size_t frame_count_ = 0;
  int64_t sample_count_ = 0;
  bool left_bytes_over_ = false;
  std::optional<Format> format_;
  bool has_changed_format_ = false;
};

// A copy that names another codec. A parser can find that an MP4's "MP3" is MP2, for one.
Owned<AVCodecParameters> with_codec(const AVCodecParameters& parameters, AVCodecID codec);

// Makes `packet` one of `size` unset bytes, with the padding that decoders read into.
std::span<uint8_t> resize_packet(AVPacket& packet, size_t size);

}  // namespace avdec
