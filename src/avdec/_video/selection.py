"""Which frames a request names."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from avdec._base.arguments import (
    checked_choice,
    checked_integer,
    checked_number,
    checked_positive,
    remembered,
)
from avdec._base.core import native
from avdec._base.errors import OutOfRange
from avdec._base.limits import Limits, check_frame_count, listed_within_limit
from avdec._video.frame_clock import FrameClock

Match: TypeAlias = Literal["shown", "nearest"]
OnOutOfRange: TypeAlias = Literal["raise", "clamp"]

# Keeps a time that lands on the end of its range from counting through a rounding error.
_STEP_EPSILON = 1e-6
_FARTHEST = 2**62  # of indices: past any video, and within an int64


def count_steps(seconds: float, fps: float, limits: Limits) -> int:
    """How many of the times 0, 1 / fps, 2 / fps... lie before `seconds`."""
    check_frame_count(seconds * fps, limits)
    return max(math.ceil(seconds * fps - _STEP_EPSILON), 1 if seconds > 0 else 0)


class Chosen(NamedTuple):
    indices: NDArray[np.int64]
    is_inside: NDArray[np.bool_] | None = None  # false for a stand-in; None if there is none

    def part(self, begin: int, end: int) -> Chosen:
        is_inside = None if self.is_inside is None else self.is_inside[begin:end]
        return Chosen(self.indices[begin:end].copy(), is_inside)


def checked_match(match: Match) -> Match:
    return checked_choice("match", match, ("shown", "nearest"))


def at_times(clock: FrameClock, times: NDArray[np.float64], match: Match) -> Chosen:
    """The first or the last frame stands in at a time outside the video."""
    shown = clock.on_screen(times)
    frames = shown.clip(0, clock.num_frames - 1)
    is_inside = frames == shown
    return Chosen(clock.nearest(times, frames) if match == "nearest" else frames, is_inside)


@dataclasses.dataclass(slots=True)
class Selection:
    """Checked arguments of `frames()`."""

    indices: NDArray[np.int64] | None
    seconds: NDArray[np.float64] | None
    num: int | None
    fps: float | None
    start: float
    end: float
    tolerance: float
    match: Match
    out_of_range: OnOutOfRange

    @classmethod
    def of(
        cls,
        limits: Limits,
        *,
        indices: Any = None,
        seconds: Any = None,
        num: int | None = None,
        fps: float | None = None,
        start: float = 0,
        end: float | None = None,
        tolerance: float = 0,
        match: Match = "shown",
        out_of_range: OnOutOfRange = "raise",
    ) -> Selection:
        list_count = (indices is not None) + (seconds is not None)
        rules = _checked_rules(list_count, num, fps, start, end, tolerance, match, out_of_range)
        return cls(
            None if indices is None else _as_indices(indices, limits),
            None if seconds is None else _as_seconds(seconds, limits),
            *rules,
        )

    @property
    def clamps(self) -> bool:
        return self.out_of_range == "clamp"

    def resolve(self, index: native.VideoIndex, clock: FrameClock, limits: Limits) -> Chosen:
        allowed, times = range(clock.num_frames), self.seconds
        if self.indices is not None:
            chosen = self._numbered(self.indices, clock.num_frames)
        elif times is not None:
            chosen = self._timed(clock, times, self.match)
        else:
            allowed = self._frame_range(clock)
            if self.fps is None:
                chosen = self._spread(clock, allowed, limits)
            else:
                chosen, times = self._stepped(clock, self.fps, limits)
        if self.tolerance == 0 or len(chosen.indices) == 0:
            return chosen
        frames = _cheapest(index, clock, chosen.indices, times, self.tolerance, allowed)
        return Chosen(frames, chosen.is_inside)

    def _numbered(self, indices: NDArray[np.int64], count: int) -> Chosen:
        if len(indices) == 1 and 0 <= indices.item() < count:  # spares a loop NumPy's fixed costs
            return Chosen(indices.copy())
        is_inside = (indices >= -count) & (indices < count)
        if is_inside.all():
            return Chosen(indices % count)
        if not self.clamps:
            outside = indices[~is_inside][0]
            raise OutOfRange(f"frame {outside} is out of range: the video has {count} frames")
        return Chosen(indices.clip(-count, count - 1) % count, is_inside)

    def _timed(self, clock: FrameClock, times: NDArray[np.float64], match: Match) -> Chosen:
        frames, is_inside = at_times(clock, times, match)
        assert is_inside is not None
        # A time that was asked for by name is the last frame's up to the very end.
        is_inside = (is_inside | (times > 0)) & (times < clock.end_seconds)
        if not self.clamps and not is_inside.all():
            outside = times[~is_inside][0]
            raise OutOfRange(
                f"second {outside:g} is out of range: the video lasts {clock.end_seconds:g} s"
            )
        return Chosen(frames, is_inside)

    def _frame_range(self, clock: FrameClock) -> range:
        first = int(self._timed(clock, np.array([self.start]), "shown").indices[0])
        if self.end == self.start:
            return range(first, first)
        return range(clock.first_at_same_time(first), max(clock.frames_before(self.end), first + 1))

    def _stepped(
        self, clock: FrameClock, fps: float, limits: Limits
    ) -> tuple[Chosen, NDArray[np.float64]]:
        keeps_outside = self.clamps and self.end < math.inf
        end = self.end if keeps_outside else min(self.end, clock.end_seconds)
        times = self.start + np.arange(count_steps(max(end - self.start, 0), fps, limits)) / fps
        if not keeps_outside:
            times = times[clock.on_screen(times) < clock.num_frames]
        return at_times(clock, times, self.match), times

    def _spread(self, clock: FrameClock, frames: range, limits: Limits) -> Chosen:
        is_outside = self.clamps and (self.start >= clock.end_seconds or self.end <= 0)
        if self.num is None:
            return Chosen(np.arange(frames.start, frames.start if is_outside else frames.stop))
        if not frames:
            raise ValueError(
                f"cannot spread {self.num} frames over an empty range; end must be after start"
            )
        check_frame_count(self.num, limits)
        indices = np.linspace(frames[0], frames[-1], self.num).round().astype(np.int64)
        return Chosen(indices, np.zeros(self.num, bool) if is_outside else None)


@remembered
def _checked_rules(list_count: int, *rules: Any) -> tuple[Any, ...]:
    """All that follows `indices` and `seconds`, of which `list_count` are given."""
    num, fps, start, end, tolerance, match, out_of_range = rules
    if list_count + (num is not None) + (fps is not None) > 1:
        raise ValueError("give at most one of indices, seconds, num and fps")
    start = checked_number("start", start)
    end = math.inf if end is None else checked_number("end", end)
    if end < start:
        raise ValueError(f"end must not come before start, but {end} < {start}")
    if list_count and (start, end) != (0, math.inf):
        raise ValueError("start and end do not apply to indices or seconds")
    tolerance = checked_number("tolerance", tolerance)
    if tolerance < 0:
        raise ValueError(f"tolerance must not be negative, not {tolerance}")
    return (
        None if num is None else checked_integer("num", num, 1),
        None if fps is None else checked_positive("fps", fps),
        start,
        end,
        tolerance,
        checked_match(match),
        checked_choice("out_of_range", out_of_range, ("raise", "clamp")),
    )


def _as_vector(name: str, values: Any, limits: Limits) -> NDArray[Any]:
    if hasattr(values, "detach"):
        check_frame_count(math.prod(values.shape), limits)
        values = values.tolist()  # a tensor, on whatever device
    elif hasattr(values, "__iter__") and not isinstance(values, np.ndarray | str | bytes):
        values = listed_within_limit(values, limits)
    array = np.atleast_1d(values)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {array.shape}")
    check_frame_count(len(array), limits)
    return array


def _as_indices(values: Any, limits: Limits) -> NDArray[np.int64]:
    if type(values) is list and len(values) == 1 and type(values[0]) is int:
        return np.array([max(min(values[0], _FARTHEST), -_FARTHEST)])
    array = _as_vector("indices", values, limits)
    if array.dtype.kind == "u" or (array.dtype == object and all(type(v) is int for v in array)):
        array = np.array([max(min(v, _FARTHEST), -_FARTHEST) for v in array.tolist()], np.int64)
    if array.size and array.dtype.kind != "i":
        raise TypeError(f"indices must be integers, not {array.dtype}; pass times as seconds=")
    return array.astype(np.int64)


def _as_seconds(values: Any, limits: Limits) -> NDArray[np.float64]:
    array = _as_vector("seconds", values, limits)
    if array.dtype.kind not in "iufO":
        raise TypeError(f"seconds must be numbers, not {array.dtype}")
    times = array.astype(np.float64)
    if np.isnan(times).any():
        raise ValueError("seconds must be numbers, not NaN")
    return times


def _cheapest(
    index: native.VideoIndex,
    clock: FrameClock,
    frames: NDArray[np.int64],
    times: NDArray[np.float64] | None,
    tolerance: float,
    allowed: range,
) -> NDArray[np.int64]:
    """A stand-in lies within the tolerance of the frame, and of the times that named the frame."""
    wanted, inverse = np.unique(frames, return_inverse=True)
    earliest, latest = clock.seconds[wanted], clock.seconds[wanted]
    if times is not None:
        np.minimum.at(earliest, inverse, times)
        np.maximum.at(latest, inverse, times)
    lowest = np.searchsorted(clock.seconds, latest - tolerance).clip(min=allowed.start)
    highest = (
        np.searchsorted(clock.seconds, earliest + tolerance, "right").clip(max=allowed.stop) - 1
    )
    chosen = index.cheapest(wanted, np.minimum(lowest, wanted), np.maximum(highest, wanted))
    return chosen[inverse]
