"""A copy's size, length and rate, which spare a data set opening each copy to learn them."""

from __future__ import annotations

import hashlib
import json
from typing import Any, NamedTuple, TypeAlias

from avdec import AVDecError, AVDecoder
from avdec._catalog.packed import SOUND_COPY_SUFFIX, VIDEO_COPY_SUFFIX
from avdec.pack._record import suffix_of_copy


class VideoDimensions(NamedTuple):
    width: int
    height: int
    num_frames: int
    fps: float
    record_digest: str  # Of the copy that was measured. Another may since have taken its name.


class SoundDimensions(NamedTuple):
    sample_rate: int
    channels: int
    num_samples: int
    record_digest: str

    @property
    def duration(self) -> float:
        return self.num_samples / self.sample_rate


Dimensions: TypeAlias = VideoDimensions | SoundDimensions


def from_json(values: dict[str, Any]) -> Dimensions:
    return SoundDimensions(**values) if "num_samples" in values else VideoDimensions(**values)


def measure(
    record: dict[str, Any], path: str, offset: int = 0, length: int | None = None
) -> Dimensions | None:
    """None if the copy with this record cannot be read."""
    is_sound = suffix_of_copy(record) == SOUND_COPY_SUFFIX
    audio_stream = None if is_sound else False
    try:
        with AVDecoder(path, offset=offset, length=length, audio_stream=audio_stream) as copy:
            return (_of_sound if is_sound else _of_video)(copy, _digest(record))
    except (AVDecError, OSError):
        return None


def _of_video(copy: AVDecoder, digest: str) -> Dimensions | None:
    num_frames, video = copy.num_frames, copy.info.video
    if video is None:
        return None
    return VideoDimensions(video.width, video.height, num_frames, video.fps, digest)


def _of_sound(copy: AVDecoder, digest: str) -> Dimensions | None:
    audio = copy.info.audio
    if audio is None or audio.num_samples is None:
        return None
    return SoundDimensions(audio.sample_rate, audio.channels, audio.num_samples, digest)


def suffix_with(dimensions: Dimensions) -> str:
    return SOUND_COPY_SUFFIX if isinstance(dimensions, SoundDimensions) else VIDEO_COPY_SUFFIX


def are_of(dimensions: Dimensions | None, record: dict[str, Any]) -> bool:
    return dimensions is not None and dimensions.record_digest == _digest(record)


def _digest(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:16]
