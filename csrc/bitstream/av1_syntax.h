// The header fields of AV1 that say which reference slots a frame uses (AV1 specification, 5).
#pragma once

#include <optional>
#include <vector>

#include "base/bytes.h"

namespace avdec::av1 {

enum ObuType {
  kSequenceHeader = 1,
  kFrameHeader = 3,
  kTileGroup = 4,
  kFrame = 6,
  kRedundantFrameHeader = 7,
};

struct Obu {
  int type;
  ByteView whole;
  ByteView payload;
};

struct Sequence {
  bool is_reduced = false;
  bool has_layers = false;
  int presentation_time_bits = 0;
  int removal_time_bits = 0;  // for all operating points together; 0 without a decoder model
  bool has_decoder_model = false;
  int frame_id_bits = 0;
  int frame_id_delta_bits = 0;
  int order_hint_bits = 0;
  int screen_content_tools = 2;  // 2: each frame says
  int integer_motion = 2;
  int width = 0;
  int height = 0;
};

struct FrameHeader {
  bool shows_existing = false;
  bool is_key = false;
  bool is_shown = true;
  bool overrides_size = false;
  uint8_t reads = 0;
  uint8_t writes = 0;
};

// Each gives nothing if the data is malformed.
std::optional<std::vector<Obu>> split_obus(ByteView data);
std::optional<Obu> first_obu(ByteView data);
std::optional<Sequence> parse_sequence(ByteView payload);
std::optional<FrameHeader> parse_frame_header(ByteView payload, const Sequence& sequence);

}  // namespace avdec::av1
