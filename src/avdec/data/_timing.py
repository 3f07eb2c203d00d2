"""Which frames of a video a sample takes."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec import InvalidMediaError
from avdec._api.open_video import Chosen, OpenVideo
from avdec._base.arguments import checked_integer, checked_positive
from avdec._catalog.rows import Row

_SLACK_SECONDS = 1e-3  # timestamps may be rounded to this


@dataclasses.dataclass
class Timing:
    num: int
    stride: int | None
    fps: float | None
    jitter: bool = False

    def __post_init__(self) -> None:
        self.num = checked_integer("num", self.num, 1)
        if self.stride is not None and self.fps is not None:
            raise ValueError("give one of stride and fps, not both")
        self.stride = None if self.stride is None else checked_integer("stride", self.stride, 1)
        self.fps = None if self.fps is None else checked_positive("fps", self.fps)
        if self.jitter not in (False, True):
            raise ValueError(f"jitter must be True or False, not {self.jitter!r}")
        if self.jitter and (self.stride or self.fps):
            raise ValueError("jitter is for spread frames, so give neither stride nor fps")

    def draw_shares(self, random: np.random.Generator, clips: int) -> NDArray[np.float64]:
        return random.random((clips, self.num if self.jitter else 1))

    def choose(
        self, video: OpenVideo, row: Row, shares: NDArray[np.float64], rules: dict[str, Any]
    ) -> Chosen:
        """A clip for each row of `shares`, in which 0 is the earliest that fits and 1 the latest.

        `rules` are `match` and `tolerance`, if given.
        """
        frames = _frames_of(video, row)
        if self.fps:
            times, is_inside = self._at_rate(video.frame_seconds, frames, row, self.fps, shares)
            chosen = video.select(seconds=times, out_of_range="clamp", **rules)
            assert chosen.is_inside is not None
            return Chosen(chosen.indices, chosen.is_inside & is_inside)
        indices = self._places(len(frames), shares).ravel() + frames.start
        is_frame = None
        if indices[-1] >= frames.stop:  # then no clip fits, and the last frame repeats
            indices, is_frame = np.minimum(indices, frames.stop - 1), indices < frames.stop
        return Chosen(
            video.select(indices=indices, **rules).indices if rules else indices, is_frame
        )

    def _places(self, count: int, shares: NDArray[np.float64]) -> NDArray[np.int64]:
        if self.stride or count < self.num:
            stride = self.stride or 1
            starts = _picked(count - (self.num - 1) * stride, shares)
            return starts + np.arange(0, self.num * stride, stride)
        if len(shares) == 1 and not self.jitter:
            return np.linspace(0, count - 1, self.num).round().astype(np.int64)
        edges = np.arange(self.num + 1) * count // self.num
        if self.jitter:
            return edges[:-1] + (shares * np.diff(edges)).astype(np.int64)
        # Each clip has its own frame of each of `num` equal parts.
        return edges[:-1] + _picked(count - int(edges[-2]), shares)

    def _at_rate(
        self,
        all_seconds: NDArray[np.float64],
        frames: range,
        row: Row,
        fps: float,
        shares: NDArray[np.float64],
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        seconds = all_seconds[frames.start : frames.stop]
        steps = np.arange(self.num) / fps
        fitting = int(np.searchsorted(seconds, seconds[-1] - steps[-1] + _SLACK_SECONDS))
        times = (seconds[_picked(fitting, shares)] + steps).ravel()
        is_inside = (times < row.end_seconds - _SLACK_SECONDS) | (times <= seconds[-1])
        if frames.stop < len(all_seconds):  # no frame from beyond the row's end may come in
            times = np.minimum(times, seconds[-1])
        return times, is_inside

    def duration(self, video: OpenVideo, row: Row) -> float:
        """The seconds that a clip stands for."""
        if self.fps:
            return self.num / self.fps
        if self.stride:
            return self.num * self.stride / video.fps()
        return min(row.end_seconds, video.duration()) - row.start_seconds

    def is_filled_by(self, lengths: NDArray[np.float64]) -> NDArray[np.bool_]:
        """`lengths` of videos are in seconds where there is an `fps`, and otherwise in frames."""
        if self.fps:
            return lengths - _SLACK_SECONDS > (self.num - 1) / self.fps
        return lengths > (self.num - 1) * (self.stride or 1)


def _picked(count: int, shares: NDArray[np.float64]) -> NDArray[np.int64]:
    """One of `count` starts for each clip, as a column. The first if there is none."""
    last = max(count - 1, 0)
    return np.array([[min(int(row[0] * (last + 1)), last)] for row in shares.tolist()])


def _frames_of(video: OpenVideo, row: Row) -> range:
    """Those that are on screen from the row's start to its end."""
    if (row.start_seconds, row.end_seconds) == (0, math.inf):
        return range(video.num_frames)
    seconds = video.frame_seconds
    if row.start_seconds >= (duration := video.duration()):
        raise InvalidMediaError(f"video_start is {row.start:g} s, but it lasts {duration:g} s")
    first = int(np.searchsorted(seconds, row.start_seconds + _SLACK_SECONDS, "right")) - 1
    stop = int(np.searchsorted(seconds, row.end_seconds - _SLACK_SECONDS))
    return range(first, max(stop, first + 1))
