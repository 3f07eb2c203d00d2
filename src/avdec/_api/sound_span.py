"""Where a file's sound lies in time, for a data set that chooses a stretch before it decodes."""

from __future__ import annotations

import math
from typing import NamedTuple

from avdec._api.decoder import AVDecoder
from avdec._audio.arguments import AudioRequest, SampleForm
from avdec._audio.timeline import nearest_sample
from avdec._session.plain_sound import PlainSound
from avdec._session.session import Session

__all__ = ["SoundSpan", "nearest_sample", "sound_span", "whole_length"]


class SoundSpan(NamedTuple):
    """The `start` and `duration` of `info.audio`, without the cost of describing the rest."""

    start: float
    duration: float


def sound_span(decoder: AVDecoder) -> SoundSpan:
    return decoder._media.run_on_sound("info", _span)


def whole_length(decoder: AVDecoder, sample_rate: int, padded_from: float | None = None) -> int:
    """That of `audio(None)`, or of `audio(padded_from, pad=True)`, which has the gaps too. Both
    have the samples whose times overlap."""
    pad = padded_from is not None
    request = AudioRequest(padded_from, math.inf, "seconds", sample_rate, pad, False, SampleForm())
    return decoder._media.run_on_sound("info", lambda s: s.audio.plan(request, s.origin).length)


def _span(session: Session | PlainSound) -> SoundSpan:
    track = session.audio
    duration = track.duration()  # first, since all the timestamps may place the start better
    origin = session.origin()
    return SoundSpan(0.0 if origin is None else track.start_seconds - origin, duration)
