"""The two halves of a clip, whose shapes never depend on where it lies."""

from __future__ import annotations

import numpy as np

from avdec._api.results import Audio, Frames, as_audio, as_frames
from avdec._audio.track import silence
from avdec._base.limits import check_frame_count
from avdec._session.session import Session
from avdec._video.picture import Picture
from avdec._video.selection import count_steps


def clip_video(
    session: Session,
    start: float,
    duration: float,
    num: int | None,
    fps: float | None,
    picture: Picture,
) -> Frames | None:
    if not session.find("video"):
        return None
    if num is not None:
        check_frame_count(num, session.limits)
        offsets = np.arange(num) * duration / num
    elif fps is not None:
        offsets = np.arange(count_steps(duration, fps, session.limits)) / fps
    else:
        raise ValueError("a clip of a file with video needs num or fps")
    video = session.video
    indices = video.clock.on_screen(start + offsets)
    frames = video.read(indices.clip(max=video.num_frames - 1), picture)
    frames.valid[indices >= video.num_frames] = False
    return as_frames(frames, session.options.output)


def clip_audio(
    session: Session, start: float, duration: float, sample_rate: int | None, channels: int | None
) -> Audio | None:
    if session.find("audio"):
        audio = session.audio.read_for_clip(
            start, duration, sample_rate=sample_rate, channels=channels, origin=session.origin
        )
    elif sample_rate is not None and channels is not None:
        audio = silence(start, duration, sample_rate, channels, session.limits.max_output_bytes)
    else:
        return None
    return as_audio(audio, session.options.output)
