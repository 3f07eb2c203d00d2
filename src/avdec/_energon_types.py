"""The results of the methods that avdec shares with Megatron-Energon's decoder."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from avdec._results import Array


@dataclasses.dataclass(kw_only=True, slots=True)
class AVData:
    """Clips, each with its (start, end) in seconds."""

    video_clips: list[Array]
    video_timestamps: list[tuple[float, float]]
    audio_clips: list[Array]
    audio_timestamps: list[tuple[float, float]]


@dataclasses.dataclass(kw_only=True, slots=True)
class AVMetadata:
    """What was not asked for, or does not apply, is None."""

    video_duration: float | None = None
    video_num_frames: int | None = None
    video_fps: float | None = None
    video_width: int | None = None
    video_height: int | None = None
    audio_duration: float | None = None
    audio_channels: int | None = None
    audio_sample_rate: int | None = None
    audio_num_samples: int | None = None

    def to_dict(self) -> dict[str, Any]:
        return {k: v for k, v in dataclasses.asdict(self).items() if v is not None}

    @classmethod
    def from_dict(cls, payload: Mapping[str, Any]) -> AVMetadata:
        return cls(**{field.name: payload.get(field.name) for field in dataclasses.fields(cls)})
