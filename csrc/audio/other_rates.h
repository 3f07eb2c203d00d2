// Finds the clips of another sample rate, in a codec whose packets do not state theirs.
#pragma once

#include "audio/foreign_clip.h"
#include "audio/join_evidence.h"
#include "audio/stamps.h"

namespace avdec {

// Such packets may decode without an error, at the wrong pitch. The timestamps give them away in
// one of two ways:
//
// - Where they are right, they advance at another pace than the samples.
// - `ffmpeg -f concat` takes each clip's ticks for those of the first. If a tick is a sample, the
//   pace stays, but the clip begins early or late by the ratio of the rates.
//
// A real gap or a faulty clock can look the same, so each finding is weighed with other evidence.
std::vector<ForeignClip> find_other_rates(const AudioIndex& index, std::span<const Stamp> stamps,
                                          double tick_seconds, JoinEvidence& evidence);

}  // namespace avdec
