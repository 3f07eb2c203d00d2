"""Turns the times of frames into the ticks of an MP4's clock."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec._base.arguments import checked_positive

_HIGHEST_FPS = 1000
_NTSC = Fraction(1000, 1001)
_LEAST_TICKS_PER_SECOND = 10_000
# An MP4 counts the distance between frames in 32 bits, so a video of days needs a coarser clock.
_VARIABLE_CLOCKS = (90_000, 10_000, 1_000)
_MOST_TICKS = 2**31 - 1
# What a millisecond clock makes of a steady rate.
_ROUNDING_SECONDS = 0.000_51
_ROUNDING_FRAMES = 0.1


class Ticks(NamedTuple):
    edges: NDArray[np.int64]  # when each frame starts, and then when the last ends; rising from 0
    per_second: int
    fps: Fraction


def checked_fps(fps: object) -> float:
    """Matroska's clock cannot tell frames apart that come faster."""
    rate = checked_positive("fps", fps)
    if not 1 / _HIGHEST_FPS <= rate <= _HIGHEST_FPS:
        raise ValueError(f"fps must be from {1 / _HIGHEST_FPS} to {_HIGHEST_FPS}, not {rate:g}")
    return rate


def as_rate(fps: float) -> Fraction:
    """29.97 is 30000/1001."""
    ntsc = round(fps / _NTSC) * _NTSC
    if ntsc and abs(fps / ntsc - 1) < 2e-6:
        return ntsc
    return Fraction(fps).limit_denominator(max(1000, math.ceil(1000 / fps)))


def steady_clock(rate: Fraction) -> tuple[int, int]:
    """Ticks for each second, and for each frame."""
    multiple = math.ceil(_LEAST_TICKS_PER_SECOND / rate.numerator)
    return rate.numerator * multiple, rate.denominator * multiple


def to_ticks(edge_seconds: NDArray[np.float64], likely_rates: Iterable[float]) -> Ticks:
    """A steady rate stays exact, for the readers that work out times from it."""
    count = len(edge_seconds) - 1
    for rate in map(as_rate, likely_rates):
        errors = np.abs(edge_seconds - np.arange(count + 1) / float(rate))
        errors[-1] /= 3  # the last frame's duration has been rounded too
        if errors.max() <= min(_ROUNDING_SECONDS, _ROUNDING_FRAMES / float(rate)):
            per_second, per_frame = steady_clock(rate)
            return Ticks(np.arange(count + 1) * per_frame, per_second, rate)
    fitting = (clock for clock in _VARIABLE_CLOCKS if clock * edge_seconds[-1] < _MOST_TICKS)
    per_second = next(fitting, _VARIABLE_CLOCKS[-1])
    edges = _rising(np.rint(edge_seconds * per_second).astype(np.int64))
    return Ticks(edges, per_second, as_rate(count * per_second / int(edges[-1])))


def _rising(ticks: NDArray[np.int64]) -> NDArray[np.int64]:
    """Of frames with one time the last is on screen then, so the others move a tick earlier."""
    steps = np.arange(len(ticks))
    lowest_from_here = np.minimum.accumulate((ticks - steps)[::-1])[::-1]
    return np.maximum(lowest_from_here, 0) + steps
