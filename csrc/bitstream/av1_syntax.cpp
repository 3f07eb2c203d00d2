#include "bitstream/av1_syntax.h"

#include "bitstream/bit_reader.h"

namespace avdec::av1 {
namespace {

enum FrameType { kKey, kInter, kIntraOnly, kSwitch };

constexpr int kChosenPerFrame = 2;

void parse_operating_points(BitReader& reader, Sequence& sequence) {
  int delay_bits = 0, removal_bits = 0;
  if (reader.flag()) {  // timing_info_present_flag
    reader.skip(64);
    const bool has_equal_intervals = reader.flag();
    if (has_equal_intervals) reader.golomb();
    sequence.has_decoder_model = reader.flag();
    if (sequence.has_decoder_model) {
      delay_bits = reader.bits(5) + 1;
      reader.skip(32);
      removal_bits = reader.bits(5) + 1;
      const int presentation_bits = reader.bits(5) + 1;
      if (!has_equal_intervals) sequence.presentation_time_bits = presentation_bits;
    }
  }
  const bool has_display_delay = reader.flag();
  for (int points = reader.bits(5) + 1; points > 0; --points) {
    sequence.has_layers |= reader.bits(12) != 0;
    if (reader.bits(5) > 7) reader.skip(1);  // the level, then the tier
    if (sequence.has_decoder_model && reader.flag()) {
      reader.skip(2 * delay_bits + 1);
      sequence.removal_time_bits += removal_bits;
    }
    if (has_display_delay && reader.flag()) reader.skip(4);
  }
}

uint8_t parse_references(BitReader& reader, const Sequence& sequence) {
  // Short signalling derives the references from the order hints in all the slots.
  if (sequence.order_hint_bits > 0 && reader.flag()) return 0xff;
  uint8_t slots = 0;
  for (int i = 0; i < 7; ++i) {
    slots |= 1 << reader.bits(3);
    reader.skip(sequence.frame_id_delta_bits);
  }
  return slots;
}

}  // namespace

std::optional<Obu> first_obu(ByteView data) {
  if (data.empty()) return std::nullopt;
  size_t header_bytes = data[0] & 4 ? 2 : 1;
  if (data[0] & 0x80 || header_bytes > data.size()) return std::nullopt;
  uint64_t size = data.size() - header_bytes;
  if (data[0] & 2) {
    size = 0;
    for (int shift = 0, more = 1; more; shift += 7) {
      if (header_bytes >= data.size() || shift > 49) return std::nullopt;
      size |= uint64_t{data[header_bytes] & 0x7fu} << shift;
      more = data[header_bytes++] & 0x80;
    }
  }
  if (size > data.size() - header_bytes) return std::nullopt;
  return Obu{data[0] >> 3 & 15, data.first(header_bytes + size), data.subspan(header_bytes, size)};
}

std::optional<std::vector<Obu>> split_obus(ByteView data) {
  std::vector<Obu> obus;
  obus.reserve(8);  // enough for nearly every packet
  while (!data.empty()) {
    const std::optional<Obu> obu = first_obu(data);
    if (!obu) return std::nullopt;
    obus.push_back(*obu);
    data = data.subspan(obu->whole.size());
  }
  return obus;
}

std::optional<Sequence> parse_sequence(ByteView payload) {
  BitReader reader(payload);
  Sequence sequence;
  reader.skip(4);
  sequence.is_reduced = reader.flag();
  if (sequence.is_reduced) {
    reader.skip(5);
  } else {
    parse_operating_points(reader, sequence);
  }
  const int width_bits = reader.bits(4) + 1;
  const int height_bits = reader.bits(4) + 1;
  sequence.width = reader.bits(width_bits) + 1;
  sequence.height = reader.bits(height_bits) + 1;
  if (!sequence.is_reduced) {
    if (reader.flag()) {
      sequence.frame_id_delta_bits = reader.bits(4) + 2;
      sequence.frame_id_bits = sequence.frame_id_delta_bits + reader.bits(3) + 1;
    }
    reader.skip(7);  // coding tools
    const bool has_order_hints = reader.flag();
    if (has_order_hints) reader.skip(2);
    if (!reader.flag()) sequence.screen_content_tools = reader.flag();
    if (sequence.screen_content_tools > 0 && !reader.flag())
      sequence.integer_motion = reader.flag();
    if (has_order_hints) sequence.order_hint_bits = reader.bits(3) + 1;
  }
  if (reader.failed()) return std::nullopt;
  return sequence;
}

std::optional<FrameHeader> parse_frame_header(ByteView payload, const Sequence& sequence) {
  if (sequence.is_reduced) return FrameHeader{.is_key = true, .writes = 0xff};
  BitReader reader(payload);
  FrameHeader frame;
  frame.shows_existing = reader.flag();
  if (frame.shows_existing) {
    frame.reads = 1 << reader.bits(3);
    return reader.failed() ? std::nullopt : std::optional(frame);
  }
  const int type = reader.bits(2);
  const bool is_intra = type == kKey || type == kIntraOnly;
  frame.is_key = type == kKey;
  frame.is_shown = reader.flag();
  reader.skip(frame.is_shown ? sequence.presentation_time_bits : 1);
  const bool resets_all = type == kSwitch || (frame.is_key && frame.is_shown);
  const bool is_error_resilient = resets_all || reader.flag();
  reader.skip(1);  // disable_cdf_update
  const bool has_screen_tools = sequence.screen_content_tools == kChosenPerFrame
                                    ? reader.flag()
                                    : sequence.screen_content_tools;
  if (has_screen_tools && sequence.integer_motion == kChosenPerFrame) reader.skip(1);
  reader.skip(sequence.frame_id_bits);
  frame.overrides_size = type == kSwitch || reader.flag();
  reader.skip(sequence.order_hint_bits);
  if (!is_intra && !is_error_resilient) reader.skip(3);  // primary_ref_frame: one of the seven
  if (sequence.has_decoder_model && reader.flag()) reader.skip(sequence.removal_time_bits);
  frame.writes = resets_all ? 0xff : reader.bits(8);
  if (!is_intra) {
    if (is_error_resilient) reader.skip(8 * sequence.order_hint_bits);
    frame.reads = parse_references(reader, sequence);
  }
  return reader.failed() ? std::nullopt : std::optional(frame);
}

}  // namespace avdec::av1
