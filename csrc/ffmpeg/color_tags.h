// What a stream says about the meaning of its samples.
#pragma once

#include "ffmpeg/api.h"

namespace avdec {

struct ColorTags {
  AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;
  AVColorRange range = AVCOL_RANGE_UNSPECIFIED;
  AVColorPrimaries primaries = AVCOL_PRI_UNSPECIFIED;
  AVColorTransferCharacteristic transfer = AVCOL_TRC_UNSPECIFIED;
  AVChromaLocation chroma_location = AVCHROMA_LOC_UNSPECIFIED;
  bool is_rgb = false;
};

ColorTags tags_of(const AVCodecParameters& parameters);
ColorTags tags_of(const AVCodecContext& context);

void set_tags(AVCodecParameters& parameters, const ColorTags& tags);

// Also renames the pixel format, where a decoder has chosen its name by other tags.
void set_tags(AVFrame& frame, const ColorTags& tags);

}  // namespace avdec
