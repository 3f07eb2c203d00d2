// The header fields of H.264 that decide a picture's order and role (ITU-T H.264, 7.3).
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "bitstream/cropping.h"

namespace avdec::h264 {

constexpr size_t kLongestSliceHeaderBytes = 2048;

enum NalType { kSlice = 1, kPartitionA = 2, kIdrSlice = 5, kSei = 6, kSps = 7, kPps = 8 };

struct Sps {
  int id = 0;
  bool has_chroma = true;
  bool has_separate_planes = false;
  int frame_num_bits = 0;
  int order_type = 0;
  int order_bits = 0;             // for order type 0
  bool has_order_deltas = false;  // this and the next three for order type 1
  int64_t non_reference_offset = 0;
  int64_t bottom_field_offset = 0;
  std::vector<int64_t> order_cycle;
  bool allows_gaps = false;
  bool allows_fields = false;
  CroppedSize size;
  uint64_t key = 0;
};

struct Pps {
  int id = 0;
  int sps_id = 0;
  bool has_bottom_field_order = false;
  std::array<int, 2> reference_counts{};
  bool weights_p_slices = false;
  bool weights_b_slices = false;
  bool has_redundant_count = false;
};

struct ActiveSets {
  std::array<std::optional<Sps>, 32> sps;
  std::array<std::optional<Pps>, 256> pps;
};

struct Slice {
  const Sps* sps = nullptr;
  bool is_idr = false;
  bool is_reference = false;
  bool is_first = false;  // of its picture
  bool is_intra = false;
  bool is_redundant = false;
  int frame_num = 0;
  bool is_field = false;
  bool is_bottom_field = false;
  int order_low_bits = 0;
  int64_t order_delta = 0;
  int64_t bottom_order_delta = 0;
  bool resets_order = false;  // memory management operation 5
};

// Each takes a whole NAL unit, and gives nothing if it is malformed or its sets are missing.
std::optional<Sps> parse_sps(ByteView unit);
std::optional<Pps> parse_pps(ByteView unit);
std::optional<Slice> parse_slice(ByteView unit, const ActiveSets& sets);

}  // namespace avdec::h264
