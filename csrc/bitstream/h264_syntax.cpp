#include "bitstream/h264_syntax.h"

#include <algorithm>

#include "bitstream/bit_reader.h"
#include "bitstream/classifier.h"
#include "bitstream/nal_units.h"

namespace avdec::h264 {
namespace {

constexpr int kProfilesWithChromaFormat[] = {44,  83,  86,  100, 110, 118, 122,
                                             128, 134, 135, 138, 139, 144, 244};
constexpr uint32_t kMostMacroblocksPerSide = 1 << 16;
constexpr size_t kUsualSliceHeaderBytes = 48;

enum SliceType { kP, kB, kI, kSwitchingP, kSwitchingI };

void skip_scaling_list(BitReader& reader, int size) {
  int64_t scale = 8;
  for (int i = 0; i < size && scale != 0; ++i) scale = (scale + reader.signed_golomb()) & 0xff;
}

void skip_list_modification(BitReader& reader) {
  if (!reader.flag()) return;
  while (reader.golomb(3) != 3 && !reader.failed()) reader.golomb();
}

void skip_weights(BitReader& reader, int reference_count, bool has_chroma) {
  for (int i = 0; i < reference_count; ++i) {
    for (int values = reader.flag() ? 2 : 0; values > 0; --values) reader.golomb();
    for (int values = has_chroma && reader.flag() ? 4 : 0; values > 0; --values) reader.golomb();
  }
}

void skip_prediction(BitReader& reader, int list_count, const Sps& sps, const Pps& pps) {
  if (list_count == 2) reader.skip(1);  // direct_spatial_mv_pred_flag
  std::array<int, 2> reference_counts = pps.reference_counts;
  if (reader.flag()) {
    for (int list = 0; list < list_count; ++list) reference_counts[list] = reader.golomb(31) + 1;
  }
  for (int list = 0; list < list_count; ++list) skip_list_modification(reader);
  if (!(list_count == 2 ? pps.weights_b_slices : pps.weights_p_slices)) return;
  reader.golomb();
  if (sps.has_chroma) reader.golomb();
  for (int list = 0; list < list_count; ++list) {
    skip_weights(reader, reference_counts[list], sps.has_chroma);
  }
}

bool marking_resets_order(BitReader& reader) {
  constexpr int kOperandCounts[] = {0, 1, 1, 2, 1, 0, 1};
  if (!reader.flag()) return false;
  while (const int operation = reader.golomb(6)) {
    if (operation == 5) return true;
    for (int i = 0; i < kOperandCounts[operation]; ++i) reader.golomb();
  }
  return false;
}

std::optional<Slice> parse_slice_within(ByteView unit, size_t bytes, const ActiveSets& sets) {
  Bytes room;
  BitReader reader(unescape_head(unit.subspan(1), bytes, room));
  Slice slice;
  slice.is_idr = (unit[0] & 0x1f) == kIdrSlice;
  slice.is_reference = unit[0] & 0x60;
  slice.is_first = reader.golomb() == 0;
  const int type = reader.golomb(9) % 5;
  slice.is_intra = type == kI || type == kSwitchingI;
  const std::optional<Pps>& pps = sets.pps[reader.golomb(255)];
  if (!pps || !sets.sps[pps->sps_id]) return std::nullopt;
  const Sps& sps = *(slice.sps = &*sets.sps[pps->sps_id]);

  if (sps.has_separate_planes) reader.skip(2);
  slice.frame_num = reader.bits(sps.frame_num_bits);
  slice.is_field = sps.allows_fields && reader.flag();
  slice.is_bottom_field = slice.is_field && reader.flag();
  if (slice.is_idr) reader.golomb();
  if (sps.order_type == 0) slice.order_low_bits = reader.bits(sps.order_bits);
  if (sps.has_order_deltas) slice.order_delta = reader.signed_golomb();
  if ((sps.order_type == 0 || sps.has_order_deltas) && pps->has_bottom_field_order &&
      !slice.is_field) {
    slice.bottom_order_delta = reader.signed_golomb();
  }
  slice.is_redundant = pps->has_redundant_count && reader.golomb() > 0;
  if (slice.is_reference && !slice.is_idr) {
    if (!slice.is_intra) skip_prediction(reader, type == kB ? 2 : 1, sps, *pps);
    slice.resets_order = marking_resets_order(reader);
  }
  if (reader.failed() || (slice.is_idr && !slice.is_intra)) return std::nullopt;
  return slice;
}

}  // namespace

std::optional<Sps> parse_sps(ByteView unit) {
  const Bytes plain = unescape(unit.subspan(1));
  BitReader reader(plain);
  Sps sps;
  sps.key = sequence_key_of(unit);
  const int profile = reader.bits(8);
  reader.skip(16);
  sps.id = reader.golomb(31);
  int chroma_format = 1;
  if (std::ranges::count(kProfilesWithChromaFormat, profile)) {
    chroma_format = reader.golomb(3);
    sps.has_separate_planes = chroma_format == 3 && reader.flag();
    reader.golomb();  // the bit depths
    reader.golomb();
    reader.skip(1);
    for (int i = 0, lists = reader.flag() ? (chroma_format == 3 ? 12 : 8) : 0; i < lists; ++i) {
      if (reader.flag()) skip_scaling_list(reader, i < 6 ? 16 : 64);
    }
  }
  sps.has_chroma = chroma_format != 0 && !sps.has_separate_planes;
  sps.frame_num_bits = reader.golomb(12) + 4;
  sps.order_type = reader.golomb(2);
  if (sps.order_type == 0) sps.order_bits = reader.golomb(12) + 4;
  if (sps.order_type == 1) {
    sps.has_order_deltas = !reader.flag();
    sps.non_reference_offset = reader.signed_golomb();
    sps.bottom_field_offset = reader.signed_golomb();
    sps.order_cycle.resize(reader.golomb(255));
    for (int64_t& offset : sps.order_cycle) offset = reader.signed_golomb();
  }
  reader.golomb();  // max_num_ref_frames
  sps.allows_gaps = reader.flag();
  const int width = (reader.golomb(kMostMacroblocksPerSide) + 1) * 16;
  int height = (reader.golomb(kMostMacroblocksPerSide) + 1) * 16;
  sps.allows_fields = !reader.flag();
  if (sps.allows_fields) height *= 2;
  reader.skip(sps.allows_fields ? 2 : 1);
  sps.size = read_cropping(reader, width, height, chroma_format, sps.allows_fields);
  if (reader.failed()) return std::nullopt;
  return sps;
}

std::optional<Pps> parse_pps(ByteView unit) {
  const Bytes plain = unescape(unit.subspan(1));
  BitReader reader(plain);
  Pps pps;
  pps.id = reader.golomb(255);
  pps.sps_id = reader.golomb(31);
  reader.skip(1);
  pps.has_bottom_field_order = reader.flag();
  reader.golomb(0);  // FFmpeg does not decode slice groups
  for (int& count : pps.reference_counts) count = reader.golomb(31) + 1;
  pps.weights_p_slices = reader.flag();
  pps.weights_b_slices = reader.bits(2) == 1;
  for (int i = 0; i < 3; ++i) reader.golomb();  // quantisers
  reader.skip(2);
  pps.has_redundant_count = reader.flag();
  if (reader.failed()) return std::nullopt;
  return pps;
}

std::optional<Slice> parse_slice(ByteView unit, const ActiveSets& sets) {
  const std::optional<Slice> slice = parse_slice_within(unit, kUsualSliceHeaderBytes, sets);
  return slice ? slice : parse_slice_within(unit, kLongestSliceHeaderBytes, sets);
}

}  // namespace avdec::h264
