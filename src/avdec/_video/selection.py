"""Which frames a request names."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec._base.arguments import checked_integer, checked_number, checked_positive
from avdec._base.core import native
from avdec._base.errors import OutOfRange
from avdec._base.limits import Limits, check_frame_count, listed_within_limit
from avdec._video.frame_clock import FrameClock

# Keeps a time that lands on the end of its range from counting through a rounding error.
_STEP_EPSILON = 1e-6


def count_steps(seconds: float, fps: float, limits: Limits) -> int:
    """How many of the times 0, 1 / fps, 2 / fps... lie before `seconds`."""
    check_frame_count(seconds * fps, limits)
    return max(math.ceil(seconds * fps - _STEP_EPSILON), 1 if seconds > 0 else 0)


@dataclasses.dataclass(frozen=True, slots=True)
class Selection:
    """Checked arguments of `frames()`."""

    indices: NDArray[np.int64] | None
    seconds: NDArray[np.float64] | None
    num: int | None
    fps: float | None
    start: float
    end: float
    tolerance: float

    @classmethod
    def of(
        cls,
        indices: Any,
        seconds: Any,
        num: Any,
        fps: Any,
        start: Any,
        end: Any,
        tolerance: Any,
        limits: Limits,
    ) -> Selection:
        if sum(way is not None for way in (indices, seconds, num, fps)) > 1:
            raise ValueError("give at most one of indices, seconds, num and fps")
        start = checked_number("start", start)
        end = math.inf if end is None else checked_number("end", end)
        if end < start:
            raise ValueError(f"end must not come before start, but {end} < {start}")
        if (indices is not None or seconds is not None) and (start, end) != (0, math.inf):
            raise ValueError("start and end do not apply to indices or seconds")
        tolerance = checked_number("tolerance", tolerance)
        if tolerance < 0:
            raise ValueError(f"tolerance must not be negative, not {tolerance}")
        return cls(
            None if indices is None else _as_indices(indices, limits),
            None if seconds is None else _as_seconds(seconds, limits),
            None if num is None else checked_integer("num", num, 1),
            None if fps is None else checked_positive("fps", fps),
            start,
            end,
            tolerance,
        )

    def resolve(
        self, index: native.VideoIndex, clock: FrameClock, limits: Limits
    ) -> NDArray[np.int64]:
        count = clock.num_frames
        first, stop, times = 0, count, self.seconds
        if self.indices is not None:
            frames = _wrapped(self.indices, count)
        elif times is not None:
            frames = _at_times(clock, times)
        else:
            first, stop = self._frame_range(clock)
            frames, times = self._spread(clock, first, stop, limits)
        if self.tolerance == 0 or len(frames) == 0:
            return frames
        return _cheapest(index, clock, frames, times, self.tolerance, range(first, stop))

    def _frame_range(self, clock: FrameClock) -> tuple[int, int]:
        first = int(_at_times(clock, np.array([self.start]))[0])
        if self.end == self.start:
            return first, first
        return clock.first_at_same_time(first), max(clock.frames_before(self.end), first + 1)

    def _spread(
        self, clock: FrameClock, first: int, stop: int, limits: Limits
    ) -> tuple[NDArray[np.int64], NDArray[np.float64] | None]:
        if self.fps is not None:
            steps = count_steps(min(self.end, clock.end_seconds) - self.start, self.fps, limits)
            times = self.start + np.arange(steps) / self.fps
            frames = clock.on_screen(times)
            is_inside = frames < clock.num_frames
            return frames[is_inside], times[is_inside]
        if self.num is None:
            return np.arange(first, stop), None
        if first == stop:
            raise ValueError(f"cannot spread {self.num} frames over an empty range")
        check_frame_count(self.num, limits)
        return np.linspace(first, stop - 1, self.num).round().astype(np.int64), None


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
    array = _as_vector("indices", values, limits)
    if array.dtype.kind == "u" or (array.dtype == object and all(type(v) is int for v in array)):
        array = np.array([max(min(v, 2**62), -(2**62)) for v in array.tolist()], np.int64)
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


def _wrapped(indices: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    outside = indices[(indices < -count) | (indices >= count)]
    if len(outside):
        raise OutOfRange(f"frame {outside[0]} is out of range: the video has {count} frames")
    return indices % count


def _at_times(clock: FrameClock, times: NDArray[np.float64]) -> NDArray[np.int64]:
    frames = clock.on_screen(times)
    outside = times[(frames < 0) | (times >= clock.end_seconds)]
    if len(outside):
        raise OutOfRange(
            f"second {outside[0]:g} is out of range: the video lasts {clock.end_seconds:g} s"
        )
    return frames.clip(max=clock.num_frames - 1)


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
    return chosen.astype(np.int64)[inverse]
