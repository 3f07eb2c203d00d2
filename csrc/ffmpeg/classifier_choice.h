// The classifier for each codec. The classifiers themselves know nothing of FFmpeg.
#pragma once

#include "bitstream/classifier.h"
#include "ffmpeg/api.h"

namespace avdec {

// Null for a codec that has none.
std::unique_ptr<Classifier> make_classifier(AVCodecID codec, bool is_intra_only);

}  // namespace avdec
