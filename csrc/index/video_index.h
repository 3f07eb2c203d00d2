// Which packet holds which frame of a video stream, and where decoding may start.
#pragma once

#include <stdexcept>
#include <vector>

#include "demux/packet_cursor.h"
#include "ffmpeg/color_tags.h"
#include "image/picture_spec.h"

namespace avdec {

// How an index was made, from cheap and trusting to dear and certain. Stored: keep the values.
enum class IndexTier {
  kTable = 0,   // from an MP4's sample table; checked against each packet that is read
  kScan = 1,    // from the headers of all packets
  kDecode = 2,  // from decoding everything; each frame is then checked by its hash
};

// The stream is not as its index says, so a dearer index has to be built.
struct IndexContradicted : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct FrameEntry {
  int64_t ticks = 0;  // of the stream's time base since the first frame; never decreasing
  int32_t packet_index = 0;
  int32_t last_packet_index = 0;  // the last that the frame needs, such as its second field
};

// Decoding from this packet yields every frame from `first_frame_index` on.
struct StartPoint {
  int32_t packet_index = 0;
  int32_t first_frame_index = 0;
};

// What a decoder needs, beyond the extradata, to start at this packet or a later one.
struct HeaderSet {
  int32_t packet_index = 0;
  Bytes data;
};

// From this packet to the next clip's, frames have these tags, whatever the decoder gives them.
struct Clip {
  int32_t packet_index = 0;
  ColorTags tags;
};

struct DamagedPacket {
  int32_t packet_index = 0;
  bool is_reference = true;
};

// The size and orientation in which every frame comes out.
struct Geometry {
  int width = 0;
  int height = 0;
  Orientation orientation;
};

constexpr int kDeepestReordering = 16;  // H.264 and HEVC hold no more pictures
// No frame is shown further than this from its place in decode order.
constexpr int32_t kReorderHorizon = 64;
constexpr int kVideoIndexVersion = 3;

// Never changed once built, so threads share it.
struct VideoIndex {
  int version = kVideoIndexVersion;  // an older one needs upgrade_video_index()
  IndexTier tier = IndexTier::kTable;
  std::vector<PacketRecord> packets;   // in decode order
  std::vector<FrameEntry> frames;      // in display order; at least one
  std::vector<uint64_t> frame_hashes;  // in kDecode only
  std::vector<StartPoint> starts;      // rising in both fields, from {0, 0}
  std::vector<HeaderSet> header_sets;
  std::vector<DamagedPacket> damage;
  std::vector<Clip> clips;         // empty unless the stream was joined from several
  uint64_t sequence_key = 0;       // in kTable: the first packet's
  bool has_checked_joins = false;  // in kTable: see join_check.h
  // Packets before this that have no frame are the remains of a GOP whose start is missing.
  int32_t stray_packet_count = 0;
  bool headers_change = false;  // so a flushed decoder is not as good as a new one
  int reorder_depth = 0;
  Geometry geometry;
  AVRational time_base{1, 1};
  int64_t first_pts = 0;
  int64_t last_duration_ticks = 0;

  // Derived by link_packets(): -1 for a packet that is no part of a shown frame.
  std::vector<int32_t> frame_of_packet;

  void link_packets();

  // Appends a start whose picture is shown after `frames_before` frames. Call in decode order,
  // after link_packets().
  void add_start(int32_t packet_index, int32_t frames_before);

  // Keeps `damage` rising, with one entry for a packet.
  void add_damage(DamagedPacket packet);

  // For a damaged frame whose place in the order had to be guessed: no frame that would move if it
  // lay elsewhere can be given out under its index. Call after link_packets().
  void doubt_neighbours_of(int32_t packet_index, int depth);

  // Null if there is none at or before the packet.
  const HeaderSet* headers_for(int32_t packet_index) const;

  // Null if there is none at or before the packet.
  const Clip* clip_of(int32_t packet_index) const;

  // The product is exact, so the time is rounded once.
  double seconds_of(int64_t ticks) const {
    return static_cast<double>(ticks) * time_base.num / time_base.den;
  }

  Bytes to_bytes() const;
  // Throws kArgument unless the result is safe to use.
  static VideoIndex from_bytes(ByteView data);
};

// The most frames that are decoded before one and shown after it, up to kDeepestReordering.
int measure_reordering(std::span<const FrameEntry> frames);

// The last of `starts` from which the frame can be decoded.
const StartPoint& start_for(std::span<const StartPoint> starts, int32_t frame_index);

}  // namespace avdec
