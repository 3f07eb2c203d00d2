// What a packet's headers say about it: where decoding may start, and what may be left out.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/bytes.h"

namespace avdec {

// The state that a decoder carries from picture to picture, one bit per piece. AV1 has eight
// reference slots; for most codecs all references together count as one.
using Slots = uint8_t;
constexpr Slots kAllSlots = 0xff;

// Encoders stand in for a dropped frame with a packet of a few bytes.
constexpr int kLongestPlaceholderBytes = 8;

// The bytes of a packet that code one picture.
struct CodedPicture {
  size_t offset;
  size_t size;
  Slots reads;
  Slots writes;
  bool is_shown;

  bool operator==(const CodedPicture&) const = default;
};

struct PacketFacts {
  std::vector<CodedPicture> pictures;
  // Frames are shown in rising order of this, and in decode order where it is equal.
  int64_t display_order = 0;
  // After pass_over(), that is still right up to a multiple of this. Zero if it is not.
  int64_t order_period = 0;
  bool restarts_order = false;  // an IDR picture
  // Given headers(), it and all that is shown after it decode exactly without earlier packets.
  bool is_start = false;
  bool is_second_field = false;  // completes the frame of the packet before
  bool changes_headers = false;  // and so must reach the decoder
  bool is_broken = false;        // cannot be parsed
  bool follows_loss = false;     // a reference picture before it is missing
  bool is_irregular = false;     // only decoding can tell which frames come out
  // Zero where only decoding can tell the picture's size or orientation.
  int width = 0;
  int height = 0;
  // Stands for the headers that may give the picture its colour tags. Zero where there is no
  // picture, or the decoder carries no tag from one keyframe to the next.
  uint64_t sequence_key = 0;

  int shown_frames() const;
  bool is_reference() const;
  bool operator==(const PacketFacts&) const = default;
};

// What the first bytes of a packet show. The first two show one frame and change no header.
enum class Glance { kIdrPicture, kOtherPicture, kUnclear };
constexpr size_t kGlanceBytes = 8;

// Fills in a part of a packet that has not been read yet.
using LoadPart = std::function<void(ByteView part)>;

// Looks at one stream's packets in decode order. Safe on any bytes.
class Classifier {
 public:
  virtual ~Classifier() = default;

  // Takes the container's extradata: once at first, and again if the container replaces it.
  virtual void configure(ByteView /*extradata*/) {}

  virtual PacketFacts inspect(ByteView packet) = 0;

  // The next packet to be inspected is not the one after the last. From then on, to read less, an
  // unusually long header may count as broken.
  virtual void pass_over() {}

  // Far cheaper than inspect(). `head` is the packet's first kGlanceBytes.
  virtual Glance glance(ByteView /*head*/, size_t /*packet_bytes*/) const {
    return Glance::kUnclear;
  }

  // Has all of the packet loaded that inspect() would look at.
  virtual void load_headers(ByteView packet, const LoadPart& load) const { load(packet); }

  // What to put in front of the last packet for a decoder that starts there and has seen only the
  // first extradata.
  virtual Bytes headers() const { return {}; }

  // Whether a later packet will show if a broken one was a reference. If not, assume that it was.
  virtual bool notices_loss() const { return false; }

  // Whether a picture that is shown before the last reference is never a reference itself.
  virtual bool reorders_only_non_references() const { return false; }

  // Whether a packet that is left out must still be shown to the decoder, for its header.
  virtual bool decoder_must_skip() const { return false; }

  // Whether any packet may hold a single field, so that packets cannot be counted as frames.
  virtual bool allows_fields() const { return false; }

  // No shorter packet is sure to hold a picture.
  virtual int shortest_picture_bytes() const { return 1; }

  // The packet without its metadata, for decoders that fail a sound picture over a bad note.
  virtual Bytes without_metadata(ByteView packet) const { return {packet.begin(), packet.end()}; }
};

std::unique_ptr<Classifier> make_av1_classifier();
std::unique_ptr<Classifier> make_fraps_classifier();
std::unique_ptr<Classifier> make_h264_classifier();
std::unique_ptr<Classifier> make_hevc_classifier();
std::unique_ptr<Classifier> make_intra_classifier();
std::unique_ptr<Classifier> make_mjpeg_classifier();
std::unique_ptr<Classifier> make_mpeg2_classifier();
std::unique_ptr<Classifier> make_mpeg4_classifier();
std::unique_ptr<Classifier> make_vp8_classifier();
std::unique_ptr<Classifier> make_vp9_classifier();

// Never zero. Stored indexes hold these: keep their values.
uint64_t sequence_key_of(ByteView header);

// For codecs whose packets are kept or left out whole.
inline CodedPicture whole_packet(ByteView packet, bool is_reference, bool is_shown = true) {
  return {0, packet.size(), 1, is_reference, is_shown};
}

inline PacketFacts broken_packet() {
  PacketFacts facts;
  facts.is_broken = true;
  return facts;
}

}  // namespace avdec
