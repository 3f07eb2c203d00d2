"""Which frames of a video a sample takes."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecoder, InvalidMediaError
from avdec._base.arguments import checked_integer, checked_positive
from avdec._catalog.rows import Row

_SLACK_SECONDS = 1e-3  # timestamps may be rounded to this


class Moments(NamedTuple):
    selection: dict[str, Any]  # keywords of `frames()`, for one clip after the other
    is_inside: NDArray[np.bool_]  # false where the last frame repeats


@dataclasses.dataclass
class Timing:
    num: int
    stride: int | None
    fps: float | None

    def __post_init__(self) -> None:
        self.num = checked_integer("num", self.num, 1)
        if self.stride is not None and self.fps is not None:
            raise ValueError("give one of stride and fps, not both")
        self.stride = None if self.stride is None else checked_integer("stride", self.stride, 1)
        self.fps = None if self.fps is None else checked_positive("fps", self.fps)

    def choose(self, decoder: AVDecoder, row: Row, shares: NDArray[np.float64]) -> Moments:
        """A clip for each share: 0 is the earliest that fits, and 1 the latest."""
        frames = _frames_of(decoder, row)
        if self.fps:
            return self._at_rate(decoder.frame_seconds, frames, row, self.fps, shares)
        if self.stride or len(frames) < self.num:
            steps = np.arange(self.num) * (self.stride or 1)
            places = _picked(len(frames) - int(steps[-1]), shares) + steps
        elif len(shares) == 1:
            places = np.linspace(0, len(frames) - 1, self.num).round().astype(np.int64)
        else:  # each clip has its own frame of each of `num` equal parts
            steps = np.arange(self.num) * len(frames) // self.num
            places = _picked(len(frames) - int(steps[-1]), shares) + steps
        indices = frames.start + np.minimum(places.ravel(), len(frames) - 1)
        return Moments({"indices": indices}, places.ravel() < len(frames))

    def _at_rate(
        self,
        all_seconds: NDArray[np.float64],
        frames: range,
        row: Row,
        fps: float,
        shares: NDArray[np.float64],
    ) -> Moments:
        seconds = all_seconds[frames.start : frames.stop]
        steps = np.arange(self.num) / fps
        fitting = int(np.searchsorted(seconds, seconds[-1] - steps[-1] + _SLACK_SECONDS))
        times = (seconds[_picked(fitting, shares)] + steps).ravel()
        is_inside = (times < row.end_seconds - _SLACK_SECONDS) | (times <= seconds[-1])
        if frames.stop < len(all_seconds):  # no frame from beyond the row's end may come in
            times = np.minimum(times, seconds[-1])
        return Moments({"seconds": times, "out_of_range": "clamp"}, is_inside)

    def duration(self, decoder: AVDecoder, row: Row) -> float:
        """The seconds that a clip stands for."""
        if self.fps:
            return self.num / self.fps
        if self.stride:
            return self.num * self.stride / decoder.get_video_fps()
        return min(row.end_seconds, _duration_of(decoder)) - row.start_seconds


def _picked(count: int, shares: NDArray[np.float64]) -> NDArray[np.int64]:
    """One of `count` starts for each share, as a column. The first if there is none."""
    count = max(count, 1)
    return np.minimum((shares * count).astype(np.int64), count - 1)[:, None]


def _duration_of(decoder: AVDecoder) -> float:
    return decoder.get_video_duration()[0] or 0


def _frames_of(decoder: AVDecoder, row: Row) -> range:
    """Those that are on screen from the row's start to its end."""
    if (row.start_seconds, row.end_seconds) == (0, math.inf):
        return range(decoder.num_frames)
    seconds = decoder.frame_seconds
    if row.start_seconds >= (duration := _duration_of(decoder)):
        raise InvalidMediaError(
            f"{row.location.name}: video_start is {row.start:g} s, but it lasts {duration:g} s"
        )
    first = int(np.searchsorted(seconds, row.start_seconds + _SLACK_SECONDS, "right")) - 1
    stop = int(np.searchsorted(seconds, row.end_seconds - _SLACK_SECONDS))
    return range(first, max(stop, first + 1))
