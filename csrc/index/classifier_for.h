// The classifier for a stream.
#pragma once

#include "demux/container.h"
#include "ffmpeg/classifier_choice.h"

namespace avdec {

// Configured with the stream's extradata. Null for a codec that has none.
inline std::unique_ptr<Classifier> classifier_for(const StreamHeader& header) {
  const AVCodecParameters& codec = *header.codec;
  const AVCodecDescriptor* descriptor = ff::avcodec_descriptor_get(codec.codec_id);
  std::unique_ptr<Classifier> classifier =
      make_classifier(codec.codec_id, descriptor && descriptor->props & AV_CODEC_PROP_INTRA_ONLY);
  if (classifier) classifier->configure(extradata_of(codec));
  return classifier;
}

}  // namespace avdec
