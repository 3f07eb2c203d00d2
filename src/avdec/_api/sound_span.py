"""Where a file's sound lies in time, for a data set that chooses a stretch before it decodes."""

from __future__ import annotations

from typing import NamedTuple

from avdec._api.decoder import AVDecoder
from avdec._audio.timeline import nearest_sample
from avdec._session.session import Session

__all__ = ["SoundSpan", "nearest_sample", "sound_span", "unbroken_seconds"]


class SoundSpan(NamedTuple):
    """The `start` and `duration` of `info.audio`, without the cost of describing the rest."""

    start: float
    duration: float


def sound_span(decoder: AVDecoder) -> SoundSpan:
    return decoder._media.run("info", _span)


def unbroken_seconds(decoder: AVDecoder) -> float:
    """How long the samples last end to end, which is over the duration if their times overlap."""
    return decoder._media.run("info", lambda s: s.audio.num_samples() / s.audio.sample_rate)


def _span(session: Session) -> SoundSpan:
    track = session.audio
    duration = track.duration()  # first, since all the timestamps may place the start better
    origin = session.origin()
    return SoundSpan(0.0 if origin is None else track.start_seconds - origin, duration)
