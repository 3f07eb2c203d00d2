"""Which frames of a video a sample takes."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from avdec import InvalidMediaError
from avdec._api.open_video import Chosen, OpenVideo
from avdec._base.arguments import checked_integer, checked_positive
from avdec._catalog.rows import Row

# Where each clip lies, from 0 for the earliest that fits to 1. With jitter, where each frame does.
Shares: TypeAlias = list[list[float]]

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
            raise ValueError("jitter is for spread frames, so it cannot be used with stride or fps")

    def draw_shares(self, random: np.random.Generator, clips: int) -> Shares:
        shares: Shares = random.random((clips, self.num if self.jitter else 1)).tolist()
        return shares

    def choose(self, video: OpenVideo, row: Row, shares: Shares, rules: dict[str, Any]) -> Chosen:
        """`rules` are `match` and `tolerance`, if given."""
        frames = _frames_of(video, row)
        if self.fps:
            times, is_inside = self._at_rate(video.frame_seconds, frames, row, self.fps, shares)
            chosen = video.select(seconds=times, out_of_range="clamp", **rules)
            assert chosen.is_inside is not None
            return Chosen(chosen.indices, chosen.is_inside & is_inside)
        chosen = self.by_number(frames, shares)
        return (
            chosen._replace(indices=video.select(indices=chosen.indices, **rules).indices)
            if rules
            else chosen
        )

    def by_number(self, frames: range, shares: Shares) -> Chosen:
        """Without an `fps`."""
        clips: list[Sequence[int]]
        count, num = len(frames), self.num
        if self.stride or count < num:
            stride = self.stride or 1
            starts = _picked(count - (num - 1) * stride, shares)
            clips = [range(at, at + num * stride, stride) for at in starts]
        elif len(shares) == 1 and not self.jitter:
            clips = [np.linspace(0, count - 1, num).round().astype(np.int64).tolist()]
        else:
            clips = self._in_segments(count, shares)
        indices = np.array([frames.start + place for clip in clips for place in clip])
        if clips[0][-1] < count:
            return Chosen(indices)
        return Chosen(np.minimum(indices, frames.stop - 1), indices < frames.stop)  # no clip fits

    def _in_segments(self, count: int, shares: Shares) -> list[Sequence[int]]:
        """Each clip has its own frame of each of `num` equal parts."""
        edges = [part * count // self.num for part in range(self.num + 1)]
        if not self.jitter:
            return [[edge + at for edge in edges[:-1]] for at in _picked(count - edges[-2], shares)]
        segments = list(itertools.pairwise(edges))
        return [
            [a + int(share * (z - a)) for (a, z), share in zip(segments, clip, strict=True)]
            for clip in shares
        ]

    def _at_rate(
        self,
        all_seconds: NDArray[np.float64],
        frames: range,
        row: Row,
        fps: float,
        shares: Shares,
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        seconds = all_seconds[frames.start : frames.stop]
        steps = np.arange(self.num) / fps
        fitting = int(np.searchsorted(seconds, seconds[-1] - steps[-1] + _SLACK_SECONDS))
        times = (seconds[_picked(fitting, shares)][:, None] + steps).ravel()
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


def _picked(count: int, shares: Shares) -> list[int]:
    """One of `count` starts for each clip. The first if there is none."""
    last = max(count - 1, 0)
    return [min(int(clip[0] * (last + 1)), last) for clip in shares]


def _frames_of(video: OpenVideo, row: Row) -> range:
    """Those that are on screen from the row's start to its end."""
    if (row.start_seconds, row.end_seconds) == (0, math.inf):
        return range(video.num_frames)
    seconds = video.frame_seconds
    if row.start_seconds >= (duration := video.duration()):
        raise InvalidMediaError(
            f"the row starts at {row.start:g} s, but the video lasts only {duration:g} s"
        )
    first = int(np.searchsorted(seconds, row.start_seconds + _SLACK_SECONDS, "right")) - 1
    stop = int(np.searchsorted(seconds, row.end_seconds - _SLACK_SECONDS))
    return range(first, max(stop, first + 1))
