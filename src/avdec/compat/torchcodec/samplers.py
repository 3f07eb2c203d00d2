"""torchcodec's clip samplers. With the same torch seed, they choose the same clips."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from avdec.compat.torchcodec._frame import FrameBatch
from avdec.compat.torchcodec.decoders import VideoDecoder

__all__ = [
    "clips_at_random_indices",
    "clips_at_random_timestamps",
    "clips_at_regular_indices",
    "clips_at_regular_timestamps",
]


def clips_at_random_indices(
    decoder: VideoDecoder,
    *,
    num_clips: int = 1,
    num_frames_per_clip: int = 1,
    num_indices_between_frames: int = 1,
    sampling_range_start: int = 0,
    sampling_range_end: int | None = None,
    policy: str = "repeat_last",
) -> FrameBatch:
    _check_positive(num_clips=num_clips)
    offsets = _index_offsets(num_frames_per_clip, num_indices_between_frames)
    low, high = _index_range(len(decoder), offsets, sampling_range_start, sampling_range_end)
    starts = torch.randint(low, high, (num_clips,))
    return _clips(decoder.get_frames_at, starts, offsets, len(decoder), policy)


def clips_at_regular_indices(
    decoder: VideoDecoder,
    *,
    num_clips: int = 1,
    num_frames_per_clip: int = 1,
    num_indices_between_frames: int = 1,
    sampling_range_start: int = 0,
    sampling_range_end: int | None = None,
    policy: str = "repeat_last",
) -> FrameBatch:
    _check_positive(num_clips=num_clips)
    offsets = _index_offsets(num_frames_per_clip, num_indices_between_frames)
    low, high = _index_range(len(decoder), offsets, sampling_range_start, sampling_range_end)
    starts = torch.linspace(low, high - 1, num_clips, dtype=torch.int32)
    return _clips(decoder.get_frames_at, starts, offsets, len(decoder), policy)


def clips_at_random_timestamps(
    decoder: VideoDecoder,
    *,
    num_clips: int = 1,
    num_frames_per_clip: int = 1,
    seconds_between_frames: float | None = None,
    sampling_range_start: float | None = None,
    sampling_range_end: float | None = None,
    policy: str = "repeat_last",
) -> FrameBatch:
    _check_positive(num_clips=num_clips)
    offsets = _time_offsets(decoder, num_frames_per_clip, seconds_between_frames)
    low, high = _time_range(decoder, offsets, sampling_range_start, sampling_range_end)
    starts = low + (high - low) * torch.rand(num_clips, dtype=torch.float64)
    end = decoder.metadata.end_stream_seconds
    return _clips(decoder.get_frames_played_at, starts, offsets, end, policy)


def clips_at_regular_timestamps(
    decoder: VideoDecoder,
    *,
    seconds_between_clip_starts: float,
    num_frames_per_clip: int = 1,
    seconds_between_frames: float | None = None,
    sampling_range_start: float | None = None,
    sampling_range_end: float | None = None,
    policy: str = "repeat_last",
) -> FrameBatch:
    _check_positive(seconds_between_clip_starts=seconds_between_clip_starts)
    offsets = _time_offsets(decoder, num_frames_per_clip, seconds_between_frames)
    low, high = _time_range(decoder, offsets, sampling_range_start, sampling_range_end)
    starts = torch.arange(low, high, seconds_between_clip_starts, dtype=torch.float64)
    end = decoder.metadata.end_stream_seconds
    return _clips(decoder.get_frames_played_at, starts[starts < high], offsets, end, policy)


def _check_positive(**values: float) -> None:
    for name, value in values.items():
        if value <= 0:
            raise ValueError(f"{name} must be positive, not {value}")


def _index_offsets(count: int, stride: int) -> Tensor:
    _check_positive(num_frames_per_clip=count, num_indices_between_frames=stride)
    return torch.arange(count) * stride


def _time_offsets(decoder: VideoDecoder, count: int, step_seconds: float | None) -> Tensor:
    step_seconds = 1 / decoder.metadata.average_fps if step_seconds is None else step_seconds
    _check_positive(num_frames_per_clip=count, seconds_between_frames=step_seconds)
    return torch.arange(count, dtype=torch.float64) * step_seconds


def _index_range(count: int, offsets: Tensor, start: int, end: int | None) -> tuple[int, int]:
    """Where clips may start. By default, wherever they fit."""
    end = max(count - int(offsets[-1]), 1) if end is None else end
    low, high = (index + count if index < 0 else index for index in (start, end))
    if not low < min(high, count):
        raise ValueError(f"no clip can start in [{low}, {high}) in a video of {count} frames")
    return low, min(high, count)


def _time_range(
    decoder: VideoDecoder, offsets: Tensor, start: float | None, end: float | None
) -> tuple[float, float]:
    first, last = decoder.metadata.begin_stream_seconds, decoder.metadata.end_stream_seconds
    low = first if start is None else start
    high = last - float(offsets[-1]) if end is None else min(end, last)
    if not first <= low < high:
        raise ValueError(
            f"no clip can start in [{low}, {high}) s in a video that plays from {first} to {last} s"
        )
    return low, high


def _clips(
    read: Callable[[Tensor], FrameBatch], starts: Tensor, offsets: Tensor, end: float, policy: str
) -> FrameBatch:
    """`policy` says what fills a clip that would reach `end`."""
    places = starts[:, None] + offsets
    counts = (places < end).sum(1, keepdim=True)
    steps = torch.arange(len(offsets))
    if policy not in ("repeat_last", "wrap", "error"):
        raise ValueError(f"policy must be 'repeat_last', 'wrap' or 'error', not {policy!r}")
    if policy == "error" and counts.min() < len(offsets):
        raise ValueError("a clip runs past the end of the video, and the policy is 'error'")
    kept = steps % counts if policy == "wrap" else steps.minimum(counts - 1)
    frames = read(places.gather(1, kept).flatten())
    parts = frames.data, frames.pts_seconds, frames.duration_seconds
    return FrameBatch(*(torch.unflatten(part, 0, places.shape) for part in parts))
