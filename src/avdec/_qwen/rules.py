"""Which frames Qwen-VL takes from a video, and at what size: the arithmetic of qwen-vl-utils.

A request is that package's description of one video, such as `{"fps": 2.0, "video_end": 30}`.
The order of the floating-point operations is part of the result.
"""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

Request: TypeAlias = Mapping[str, Any]

# The models' own, whatever groups qwen-vl-utils is told to take its frames in.
FRAMES_PER_PATCH = 2

# The constant of qwen-vl-utils behind each field of `Model`.
_CONSTANTS = {
    "fps": "FPS",
    "min_frames": "FPS_MIN_FRAMES",
    "max_frames": "FPS_MAX_FRAMES",
    "min_frame_tokens": "VIDEO_MIN_TOKEN_NUM",
    "max_frame_tokens": "VIDEO_MAX_TOKEN_NUM",
    "sequence_length": "MODEL_SEQ_LEN",
    "frames_per_token": "FRAME_FACTOR",
    "patches_per_token_side": "SPATIAL_MERGE_SIZE",
    "max_aspect_ratio": "MAX_RATIO",
    "min_image_tokens": "IMAGE_MIN_TOKEN_NUM",
    "max_image_tokens": "IMAGE_MAX_TOKEN_NUM",
}


class UsageError(ValueError, AssertionError):
    """A bad request for which qwen-vl-utils raises AssertionError."""


def _sequence_length() -> int:
    return int(float(os.environ.get("MODEL_SEQ_LEN", 128_000)))


@dataclass(frozen=True)
class Model:
    """The model's patch size, and the values that hold where a request is silent."""

    patch_size: int = 14
    fps: float = 2.0
    min_frames: int = 4
    max_frames: int = 768
    min_frame_tokens: int = 128
    max_frame_tokens: int = 768
    sequence_length: int = field(default_factory=_sequence_length)
    frames_per_token: int = 2
    patches_per_token_side: int = 2
    max_aspect_ratio: float = 200
    # The bounds on a size that the request gives itself, which are those of a still image.
    min_image_tokens: int = 4
    max_image_tokens: int = 16384

    @classmethod
    def with_constants(cls, patch_size: int, constants: Mapping[str, Any]) -> Model:
        """`constants` are named as in qwen-vl-utils. One that is absent has its usual value."""
        values = {ours: constants[name] for ours, name in _CONSTANTS.items() if name in constants}
        return cls(patch_size, **values)

    @property
    def token_side(self) -> int:
        return self.patches_per_token_side * self.patch_size

    def count_tokens(self, count: int, height: int, width: int) -> int:
        """Of so many frames of that size."""
        return (
            -(-count // FRAMES_PER_PATCH) * (height // self.token_side) * (width // self.token_side)
        )


def frame_range(request: Request, num_frames: int, video_fps: float) -> range:
    """The frames from `video_start` to `video_end` inclusive, going by the average rate."""
    start, end = request.get("video_start"), request.get("video_end")
    if start is None and end is None:
        return range(num_frames)
    duration = num_frames / video_fps
    first, last = 0, num_frames - 1
    if start is not None:
        first = math.ceil(max(0.0, min(start, duration)) * video_fps)
    if end is not None:
        last = min(last, math.floor(max(0.0, min(end, duration)) * video_fps))
    if first >= last:
        raise ValueError(
            f"video_start={start} and video_end={end} leave fewer than 2 frames "
            f"of a video that lasts {duration:.3f} s"
        )
    return range(first, last + 1)


def frame_count(request: Request, model: Model, num_frames: int, video_fps: float) -> int:
    """How many of `num_frames` to take: whole groups, which by default are pairs."""
    group = model.frames_per_token
    if "nframes" in request:
        if "fps" in request:
            raise UsageError("give either fps or nframes, not both")
        count: int = group * round(request["nframes"] / group)
    else:
        fewest = group * math.ceil(request.get("min_frames", model.min_frames) / group)
        most = request.get("max_frames", model.max_frames)
        at_rate = num_frames / video_fps * request.get("fps", model.fps)
        count = group * math.floor(min(max(at_rate, fewest), most, num_frames) / group)
    if num_frames < group:
        raise ValueError(f"Qwen-VL needs at least {group} frames, and the video has {num_frames}")
    if not group <= count <= num_frames:
        raise ValueError(f"the number of frames must be from {group} to {num_frames}, not {count}")
    return count


def spread_indices(frames: range, count: int) -> list[int]:
    """`torch.linspace(first, last, count).round()`, without torch.

    torch works in float32, from each end towards the middle, with a fused multiply-add. Float64
    holds each product and sum exactly, so rounding it to float32 once gives the same value.
    """
    if count == 1:
        return [frames[0]]
    first, last = np.float32(frames[0]), np.float32(frames[-1])
    step = float((last - first) / np.float32(count - 1))
    position = np.arange(count, dtype=np.float64)
    from_first, from_last = first + step * position, last - step * position[::-1]
    values = np.where(position < count // 2, from_first, from_last).astype(np.float32)
    # Above 2**24, float32 can round an end out of the range.
    return [min(max(round(value), frames[0]), frames[-1]) for value in values.tolist()]


def frame_size(
    request: Request, model: Model, count: int, height: int, width: int
) -> tuple[int, int]:
    """The (height, width) at which `count` frames fit the request's budget of pixels."""
    side = model.token_side
    if "resized_height" in request and "resized_width" in request:
        height, width = request["resized_height"], request["resized_width"]
        bounds = model.min_image_tokens * side**2, model.max_image_tokens * side**2
        return _fit(height, width, model, *bounds)
    fewest = request.get("min_pixels", model.min_frame_tokens * side**2)
    total = request.get("total_pixels", model.sequence_length * side**2 * 0.9)
    share = total / count * model.frames_per_token
    most = max(min(model.max_frame_tokens * side**2, share), int(fewest * 1.05))
    return _fit(height, width, model, fewest, min(most, request.get("max_pixels", most)))


def _fit(height: int, width: int, model: Model, fewest: float, most: float) -> tuple[int, int]:
    """Whole tokens with about the same aspect, and from `fewest` to `most` pixels."""
    side, max_ratio = model.token_side, model.max_aspect_ratio
    if most < fewest:
        raise UsageError(f"max_pixels ({most}) must be at least min_pixels ({fewest})")
    if min(height, width) <= 0 or max(height, width) / min(height, width) > max_ratio:
        raise ValueError(f"Qwen-VL takes aspect ratios up to {max_ratio}, not {width}x{height}")
    rows, columns = (max(1, round(length / side)) for length in (height, width))
    if rows * columns * side**2 > most:
        shrink = math.sqrt(height * width / most)
        # qwen-vl-utils lets the short side of a thin picture reach 0.
        rows, columns = (max(1, math.floor(length / shrink / side)) for length in (height, width))
    elif rows * columns * side**2 < fewest:
        grow = math.sqrt(fewest / (height * width))
        rows, columns = (math.ceil(length * grow / side) for length in (height, width))
    return rows * side, columns * side
