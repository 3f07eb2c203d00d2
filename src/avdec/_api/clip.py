"""The two halves of a clip, whose shapes never depend on where it lies."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from avdec._api.results import Audio, Frames, as_audio, as_frames
from avdec._audio.track import silence
from avdec._base.arguments import checked_integer, checked_number, checked_positive
from avdec._base.limits import check_frame_count
from avdec._session.session import Session
from avdec._video.picture import Picture
from avdec._video.selection import Match, at_times, count_steps


class ClipSpan(NamedTuple):
    """Checked arguments of `clip()`. Times are in seconds."""

    start: float
    duration: float
    num: int | None
    fps: float | None

    @classmethod
    def of(
        cls, start: float, duration: float | None, num: int | None, fps: float | None
    ) -> ClipSpan:
        start = checked_number("start", start)
        if not 0 <= start < math.inf:
            raise ValueError(f"start must be finite and not negative, not {start}")
        num = None if num is None else checked_integer("num", num, 1)
        fps = None if fps is None else checked_positive("fps", fps)
        if num is not None and fps is not None:
            if duration is not None:
                raise ValueError("with a duration, give one of num and fps, not both")
            duration = num / fps
        elif duration is None:
            raise ValueError("a clip needs a duration, or both num and fps")
        return cls(start, checked_positive("duration", duration), num, fps)


def clip_video(
    session: Session,
    span: ClipSpan,
    match: Match,
    picture: Picture,
) -> Frames | None:
    if not session.find("video"):
        return None
    start, duration, num, fps = span
    if num is not None:
        check_frame_count(num, session.limits)
        offsets = np.arange(num) / fps if fps else np.arange(num) * duration / num
    elif fps is not None:
        offsets = np.arange(count_steps(duration, fps, session.limits)) / fps
    else:
        raise ValueError("a clip of a file with video needs num or fps")
    video = session.video
    frames = video.read(at_times(video.clock, start + offsets, match), picture)
    return as_frames(frames, picture, session.options.output)


def clip_audio(
    session: Session, span: ClipSpan, sample_rate: int | None, channels: int | None
) -> Audio | None:
    start, duration, _, _ = span
    if session.find("audio"):
        audio = session.audio.read_for_clip(
            start, duration, sample_rate=sample_rate, channels=channels, origin=session.origin
        )
    elif sample_rate is not None and channels is not None:
        audio = silence(start, duration, sample_rate, channels, session.limits.max_output_bytes)
    else:
        return None
    return as_audio(audio, session.options.output)
