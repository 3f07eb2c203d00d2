#include "bitstream/hevc_syntax.h"

#include "bitstream/bit_reader.h"
#include "bitstream/classifier.h"

namespace avdec::hevc {
namespace {

constexpr uint32_t kLongestSide = 1 << 20;

void skip_profile_tier_level(BitReader& reader, int lower_sub_layers) {
  constexpr int kProfileBits = 88, kLevelBits = 8;
  reader.skip(kProfileBits + kLevelBits);
  if (lower_sub_layers == 0) return;
  size_t bits = 2 * (8 - lower_sub_layers);
  for (int i = 0; i < lower_sub_layers; ++i) {
    if (reader.flag()) bits += kProfileBits;
    if (reader.flag()) bits += kLevelBits;
  }
  reader.skip(bits);
}

}  // namespace

Extradata parse_extradata(ByteView data) {
  // Some muxers write version 0, so only a start code rules out an hvcC box.
  if (data.size() < kConfigurationHeaderBytes || big_endian(data.data(), 3) <= 1) {
    return {{}, NalFraming{}.split(data).units};
  }
  Extradata extradata{{.length_bytes = (data[21] & 3) + 1}, {}};
  ByteView box = data.subspan(kConfigurationHeaderBytes);
  for (int arrays = data[22]; arrays > 0 && box.size() >= 3; --arrays) {
    const int count = static_cast<int>(big_endian(&box[1], 2));
    box = box.subspan(3);
    take_boxed_units(box, count, extradata.units);
  }
  return extradata;
}

std::optional<NalHeader> parse_nal_header(ByteView unit) {
  if (unit.size() < 2 || unit[0] & 0x80 || (unit[1] & 7) == 0) return std::nullopt;
  return NalHeader{unit[0] >> 1, (unit[0] & 1) << 5 | unit[1] >> 3, (unit[1] & 7) - 1};
}

std::optional<Sps> parse_sps(ByteView unit) {
  const Bytes plain = unescape(unit.subspan(2));
  BitReader reader(plain);
  Sps sps;
  sps.key = sequence_key_of(unit);
  sps.vps_id = reader.bits(4);
  sps.highest_temporal_id = reader.bits(3);
  reader.skip(1);
  skip_profile_tier_level(reader, sps.highest_temporal_id);
  sps.id = reader.golomb(15);
  const int chroma_format = reader.golomb(3);
  sps.has_separate_planes = chroma_format == 3 && reader.flag();
  const int width = reader.golomb(kLongestSide);
  const int height = reader.golomb(kLongestSide);
  sps.size = read_cropping(reader, width, height, chroma_format, /*allows_fields=*/false);
  reader.golomb();  // the bit depths
  reader.golomb();
  sps.order_bits = reader.golomb(12) + 4;
  for (int layers = reader.flag() ? sps.highest_temporal_id + 1 : 1; layers > 0; --layers) {
    reader.golomb();
    sps.reorders = reader.golomb() > 0;
    reader.golomb();
  }
  if (reader.failed()) return std::nullopt;
  return sps;
}

std::optional<Pps> parse_pps(ByteView unit) {
  const Bytes plain = unescape(unit.subspan(2));
  BitReader reader(plain);
  Pps pps;
  pps.id = reader.golomb(63);
  pps.sps_id = reader.golomb(15);
  reader.skip(1);
  pps.has_output_flag = reader.flag();
  pps.extra_slice_header_bits = reader.bits(3);
  if (reader.failed()) return std::nullopt;
  return pps;
}

std::optional<Picture> parse_first_slice(ByteView unit, NalHeader nal, const ActiveSets& sets) {
  Bytes room;
  BitReader reader(unescape_head(unit.subspan(2), kSliceHeaderBytes, room));
  if (!reader.flag()) return std::nullopt;
  const bool drops_prior_pictures = nal.is_random_access() && reader.flag();
  const std::optional<Pps>& pps = sets.pps[reader.golomb(63)];
  if (!pps || !sets.sps[pps->sps_id]) return std::nullopt;
  Picture picture{nal, *sets.sps[pps->sps_id], drops_prior_pictures};
  reader.skip(pps->extra_slice_header_bits);
  reader.golomb(2);  // slice_type
  picture.is_output = !pps->has_output_flag || reader.flag();
  if (picture.sps.has_separate_planes) reader.skip(2);
  if (!nal.is_idr()) picture.order_low_bits = reader.bits(picture.sps.order_bits);
  if (reader.failed()) return std::nullopt;
  return picture;
}

}  // namespace avdec::hevc
