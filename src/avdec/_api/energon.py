"""Megatron-Energon's rules for ranges and metadata, behind the decoder's `get_` methods."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import numpy as np

from avdec._api.energon_results import AVData, AVMetadata
from avdec._api.results import Array, to_output
from avdec._base.arguments import checked_number
from avdec._base.errors import InvalidMediaError, UsageError
from avdec._base.limits import check_frame_count, listed_within_limit
from avdec._session.media import Media
from avdec._session.session import Session
from avdec._video.picture import Picture
from avdec._video.selection import Chosen

Ranges: TypeAlias = Iterable[Sequence[float]]
Clips: TypeAlias = tuple[list[Array], list[tuple[float, float]]]
VideoUnit: TypeAlias = Literal["seconds", "frames"]
AudioUnit: TypeAlias = Literal["seconds", "samples"]

_IMAGE_FORMATS = ("apng", "bmp_pipe", "gif", "jpeg_pipe", "png_pipe", "webp_pipe")
_FORMATS_WITH_AUDIO_DURATION = ("avi", "flac", "mov", "wav")


def video_clips(
    media: Media, ranges: Ranges, unit: VideoUnit, frame_size: Sequence[int] | None
) -> Clips:
    if unit not in ("seconds", "frames"):
        raise UsageError(f'video_unit must be "seconds" or "frames", not {unit!r}')
    with media.naming_errors("get_video_clips"):
        ranges = listed_within_limit(ranges, media.limits)
    checked = [(checked_number("start", a), checked_number("end", b)) for a, b in ranges]
    for start, end in checked:
        if start > end:
            raise UsageError(f"a video range must not end before it starts: {start} > {end}")
    if frame_size is not None and len(frame_size) != 2:
        raise ValueError(f"video_out_frame_size must be (width, height), not {frame_size!r}")
    picture = Picture() if frame_size is None else Picture(frame_size[0], frame_size[1])
    return media.run("get_video_clips", lambda s: _read_video_clips(s, checked, unit, picture))


def audio_clips(media: Media, ranges: Ranges, unit: AudioUnit) -> Clips:
    with media.naming_errors("get_audio_clips"):
        listed = listed_within_limit(ranges, media.limits)
    clips = media.run("get_audio_clips", lambda s: s.audio.energon_clips(listed, unit, s.origin))
    return _in_output_type(clips, media)


def whole_video(media: Media) -> Clips:
    whole = [(0, math.inf)]
    return media.run("get_video", lambda s: _read_video_clips(s, whole, "frames", Picture()))


def whole_audio(media: Media) -> Clips:
    return _in_output_type(media.run("get_audio", lambda s: s.audio.energon_whole(s.origin)), media)


def as_data(video: Clips | None = None, audio: Clips | None = None) -> AVData:
    video, audio = video or ([], []), audio or ([], [])
    return AVData(
        video_clips=video[0],
        video_timestamps=video[1],
        audio_clips=audio[0],
        audio_timestamps=audio[1],
    )


def is_audio_or_video(media: Media) -> bool:
    """False for an image, which Energon leaves to another decoder, and for what is not media."""
    try:
        return media.run("get_frames", lambda s: s.container.format) not in _IMAGE_FORMATS
    except InvalidMediaError:
        return False


def metadata(
    media: Media,
    *,
    video: bool,
    video_duration: bool,
    video_frame_count: bool,
    video_frame_size: bool,
    audio: bool,
    audio_duration: bool,
    audio_num_samples: bool,
) -> AVMetadata:
    def gather(session: Session) -> AVMetadata:
        found = AVMetadata()
        if video and session.find("video"):
            found.video_fps = session.video_fps()
            found.video_duration = (
                session.video_duration() if video_duration else session.stored_video_duration()
            )
            if video_frame_count:
                found.video_num_frames = session.video.num_frames
            if video_frame_size:
                found.video_width, found.video_height = session.video.size
        if audio and session.has_decodable_audio():
            track = session.audio
            found.audio_channels, found.audio_sample_rate = track.channels, track.sample_rate
            if audio_duration or session.container.format in _FORMATS_WITH_AUDIO_DURATION:
                found.audio_duration = track.stated_duration()
            if audio_num_samples:
                found.audio_num_samples = track.num_samples()
        return found

    return media.run("get_metadata", gather)


def video_duration(media: Media, with_frame_count: bool) -> tuple[float | None, int | None]:
    def gather(session: Session) -> tuple[float | None, int | None]:
        if not session.find("video"):
            return None, None
        return session.video_duration(), session.video.num_frames if with_frame_count else None

    return media.run("get_video_duration", gather)


def _in_output_type(clips: Clips, media: Media) -> Clips:
    arrays, timestamps = clips
    return [to_output(array, media.options.output) for array in arrays], timestamps


def _read_video_clips(
    session: Session, ranges: Sequence[tuple[float, float]], unit: VideoUnit, picture: Picture
) -> Clips:
    video = session.video
    clock, last = video.clock, video.num_frames - 1
    # The header's duration, from which callers space their clips, can exceed the frames' own.
    limit = last + 1 if unit == "frames" else max(clock.end_seconds, session.video_duration())
    bounds = np.array([pair for pair in ranges if pair[0] < limit]).reshape(-1, 2)
    if unit == "frames":
        spans = bounds.clip(0, last).astype(np.int64).tolist()
    else:
        spans = clock.on_screen(bounds).clip(0, last).tolist()
        spans = [(clock.first_at_same_time(a) if a < b else a, b) for a, b in spans]
    if not spans:
        return [], []
    check_frame_count(sum(b - a + 1 for a, b in spans), session.limits)
    indices = np.concatenate([np.arange(a, b + 1) for a, b in spans])
    data = to_output(video.read(Chosen(indices), picture).data, session.options.output)
    clips, done = [], 0
    for first, final in spans:
        count = final - first + 1
        clips.append(data[done : done + count])
        done += count
    firsts, finals = np.array(spans).T
    times = clock.starts(firsts).tolist(), clock.stated_ends(finals).tolist()
    return clips, list(zip(*times, strict=True))
