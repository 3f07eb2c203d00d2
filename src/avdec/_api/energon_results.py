"""The results of the methods that avdec shares with Megatron-Energon's decoder."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from avdec._api.results import Array


@dataclasses.dataclass(kw_only=True, slots=True)
class AVData:
    """Video and audio clips, as `AVDecoder.get_clips` and Energon's other methods return them.

    Attributes:
        video_clips: One uint8 RGB tensor of shape `(T, 3, H, W)` for each video clip.
        video_timestamps: The `(start, end)` of each video clip, in seconds.
        audio_clips: One tensor of shape `(channels, samples)` for each audio clip, in the codec's
            own sample type.
        audio_timestamps: The `(start, end)` of each audio clip, in seconds.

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
    """The result of `AVDecoder.get_metadata`.

    A field is None if you did not ask for it, or if the file lacks its stream.

    Attributes:
        video_duration, audio_duration: The duration of the stream in seconds.
        video_num_frames, audio_num_samples: The number of frames, or of samples in each channel.
        video_fps: The average frame rate.
        video_width, video_height: The size of the decoded frames, after rotation.
        audio_channels, audio_sample_rate: The file's number of channels, and its rate in hertz.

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
        """Convert the metadata to a dict that can be saved as JSON.

        Returns:
            A dict of the fields that are not None.

        Example:
            >>> avdec.AVMetadata(video_fps=25.0).to_dict()
            {'video_fps': 25.0}
        """
        return {k: v for k, v in dataclasses.asdict(self).items() if v is not None}

    @classmethod
    def from_dict(cls, payload: Mapping[str, Any]) -> AVMetadata:
        """Build an `AVMetadata` from the result of `to_dict`.

        Args:
            payload: A mapping from field names to values. Unknown keys are ignored.

        Returns:
            An `AVMetadata`, with None for the fields that `payload` lacks.

        Example:
            >>> avdec.AVMetadata.from_dict({"video_fps": 25.0}).video_fps
            25.0
        """
        return cls(**{field.name: payload.get(field.name) for field in dataclasses.fields(cls)})
