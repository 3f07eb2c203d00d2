// What H.264 and HEVC share: NAL units, parameter sets, SEI messages and order counts.
#pragma once

#include <functional>
#include <map>
#include <utility>

#include "bitstream/classifier.h"

namespace avdec {

struct NalUnits {
  std::vector<ByteView> units;  // none is empty
  bool is_whole = true;         // false if a length ran past the packet
};

// How a stream delimits its NAL units: by a length of `length_bytes`, or by start codes if 0.
struct NalFraming {
  int length_bytes = 0;

  NalUnits split(ByteView packet) const;
  void split_into(ByteView packet, NalUnits& result) const;  // reuses its memory
  void append(Bytes& packet, ByteView unit) const;

  // What `head` has of the packet's only unit. Empty if there may be several.
  ByteView lone_unit(ByteView head, size_t packet_bytes) const;

  // Loads the lengths, the start of each slice, and all of the other units.
  void load_headers(ByteView packet, const LoadPart& load, bool (*is_slice)(uint8_t first_byte),
                    size_t unescaped_slice_bytes) const;
};

// Reads `count` units of an avcC or hvcC box, each after a 16-bit length, and moves `box` on.
void take_boxed_units(ByteView& box, int count, std::vector<ByteView>& units);

// Removes emulation prevention bytes.
Bytes unescape(ByteView escaped, size_t most_bytes = SIZE_MAX);

// The same bytes, which are copied into `room` only if one has to be removed.
ByteView unescape_head(ByteView escaped, size_t most_bytes, Bytes& room);

enum SeiType {
  kUserDataSei = 5,
  kRecoveryPointSei = 6,
  kFilmGrainSei = 19,
  kOrientationSei = 47,
  kTransferSei = 147,
};

void for_each_sei(ByteView escaped_payload, const std::function<void(int, ByteView)>& visit);

// The parameter sets in force, as they were sent.
class ParameterSets {
 public:
  // Returns whether this changed anything.
  bool put(int nal_type, int id, ByteView unit);
  void erase(int nal_type, int id) { sets_.erase({nal_type, id}); }

  // Marks the sets so far as those that every decoder starts with, unless that has been done.
  void mark_initial();

  // All sets in the order of their types, or nothing if they are the initial ones.
  Bytes as_packet(NalFraming framing) const;

 private:
  std::map<std::pair<int, int>, Bytes> sets_;
  bool has_initial_ = false;
  bool is_initial_ = true;
};

// The order count that ends in `low_bits` and lies nearest to `previous` (H.264 8.2.1.1).
int64_t unwrap_order_count(int64_t previous, int64_t low_bits, int bit_count);

// Order counts restart with each sequence; this keeps the sequences apart.
int64_t display_order_of(int64_t sequence, int64_t order_count);

}  // namespace avdec
