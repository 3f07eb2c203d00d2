// The header fields of HEVC that decide a picture's order and role (ITU-T H.265, 7.3).
#pragma once

#include <array>
#include <optional>

#include "base/bytes.h"
#include "bitstream/cropping.h"
#include "bitstream/nal_units.h"

namespace avdec::hevc {

constexpr size_t kSliceHeaderBytes = 16;

enum NalType {
  kRadlN = 6,
  kRaslN = 8,
  kRaslR = 9,
  kBlaWithLeading = 16,
  kIdrWithRadl = 19,
  kIdrNoLeading = 20,
  kCra = 21,
  kVps = 32,
  kSps = 33,
  kPps = 34,
  kEndOfSequence = 36,
  kEndOfBitstream = 37,
  kPrefixSei = 39,
};

struct NalHeader {
  int type;
  int layer;
  int temporal_id;

  bool is_slice() const { return type <= kRaslR || is_random_access(); }
  bool is_random_access() const { return type >= kBlaWithLeading && type <= kCra; }
  bool is_idr() const { return type == kIdrWithRadl || type == kIdrNoLeading; }
  bool is_leading() const { return type >= kRadlN && type <= kRaslR; }
  bool leans_on_previous_gop() const { return type == kRaslN || type == kRaslR; }
  // Pictures of higher sub-layers may still refer to it.
  bool is_unused_in_its_sub_layer() const { return type <= kRaslR && type % 2 == 0; }
};

struct Sps {
  int id = 0;
  int vps_id = 0;
  int highest_temporal_id = 0;
  bool has_separate_planes = false;
  int order_bits = 0;
  bool reorders = false;
  CroppedSize size;
  uint64_t key = 0;
};

struct Pps {
  int id = 0;
  int sps_id = 0;
  bool has_output_flag = false;
  int extra_slice_header_bits = 0;
};

struct ActiveSets {
  std::array<std::optional<Sps>, 16> sps;
  std::array<std::optional<Pps>, 64> pps;
};

struct Picture {
  NalHeader nal;
  Sps sps;
  bool drops_prior_pictures = false;
  bool is_output = true;
  int order_low_bits = 0;
};

constexpr size_t kConfigurationHeaderBytes = 23;  // of an hvcC box, with its count of arrays

struct Extradata {
  NalFraming framing;  // of the packets
  std::vector<ByteView> units;
};

Extradata parse_extradata(ByteView data);

// Each takes a whole NAL unit, and gives nothing if it is malformed or its sets are missing.
std::optional<NalHeader> parse_nal_header(ByteView unit);
std::optional<Sps> parse_sps(ByteView unit);
std::optional<Pps> parse_pps(ByteView unit);
std::optional<Picture> parse_first_slice(ByteView unit, NalHeader nal, const ActiveSets& sets);

}  // namespace avdec::hevc
