"""The results of the methods that avdec shares with Megatron-Energon's decoder."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from avdec._api.results import Array


@dataclasses.dataclass(kw_only=True, slots=True)
class AVData:
    """Clips, as the decoder's `get_clips` returns them.

    Attributes:
        video_clips: uint8 RGB tensors (T, 3, H, W).
        video_timestamps: Each video clip's (start, end) in seconds.
        audio_clips: Tensors (channels, samples), in the codec's own sample type.
        audio_timestamps: Each audio clip's (start, end) in seconds.

    Example:
        >>> data = avdec.AVDecoder("clip.mp4").get_video()
        >>> data.video_clips[0].shape, data.video_timestamps
        (torch.Size([100, 3, 180, 320]), [(0.0, 4.0)])
    """

    video_clips: list[Array]
    video_timestamps: list[tuple[float, float]]
    audio_clips: list[Array]
    audio_timestamps: list[tuple[float, float]]


@dataclasses.dataclass(kw_only=True, slots=True)
class AVMetadata:
    """What the decoder's `get_metadata` returns. What was not asked for, or is absent, is None.

    Attributes:
        video_duration, audio_duration: In seconds.
        video_num_frames, audio_num_samples: What a start-to-end decode gives.
        video_fps: The average frame rate.
        video_width, video_height: Of the frames returned.
        audio_channels, audio_sample_rate: As stored.

    Example:
        >>> avdec.AVDecoder("clip.mp4").get_metadata().video_num_frames
        100
    """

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
        """Make a dict for JSON.

        Returns:
            The fields that are not None, by name.

        Example:
            >>> avdec.AVMetadata(video_fps=25.0).to_dict()
            {'video_fps': 25.0}
        """
        return {k: v for k, v in dataclasses.asdict(self).items() if v is not None}

    @classmethod
    def from_dict(cls, payload: Mapping[str, Any]) -> AVMetadata:
        """Undo `to_dict`.

        Args:
            payload: Fields by name. Other keys are ignored.

        Returns:
            An `AVMetadata`, with None for the fields that `payload` lacks.

        Example:
            >>> avdec.AVMetadata.from_dict({"video_fps": 25.0}).video_fps
            25.0
        """
        return cls(**{field.name: payload.get(field.name) for field in dataclasses.fields(cls)})
