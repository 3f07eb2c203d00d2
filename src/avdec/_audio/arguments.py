"""Checks of what callers pass to the audio methods."""

from __future__ import annotations

import math
from typing import Any

from avdec._base.arguments import checked_integer, checked_number
from avdec._base.errors import UsageError

_HIGHEST_SAMPLE_RATE = 3_072_000
_MOST_CHANNELS = 64
_FARTHEST_SAMPLE = 2**62


def check_unit(unit: str) -> None:
    if unit not in ("seconds", "samples"):
        raise UsageError(f"the audio unit must be 'seconds' or 'samples', not {unit!r}")


def check_dtype(dtype: str) -> None:
    # A NumPy dtype compares equal to its name.
    if not isinstance(dtype, str) or dtype not in ("float32", "native"):
        raise ValueError(f"dtype must be 'float32' or 'native', not {dtype!r}")


def checked_sample_rate(rate: Any) -> int | None:
    return None if rate is None else checked_integer("sample_rate", rate, 1, _HIGHEST_SAMPLE_RATE)


def checked_channels(channels: Any) -> int | None:
    return None if channels is None else checked_integer("channels", channels, 1, _MOST_CHANNELS)


def checked_range(start: Any, end: Any) -> tuple[float, float]:
    """The two ends as floats, with infinity for an open end."""
    first = checked_number("start", start)
    last = math.inf if end is None else checked_number("end", end)
    if first > last:
        raise UsageError(f"the audio range starts at {start}, after its end at {end}")
    return first, last


def checked_audio_range(start: Any, end: Any, unit: str) -> tuple[float | None, float]:
    """The range of `audio()`. The start stays None only in seconds, where the file decides it."""
    if start is None and unit == "seconds":
        return None, checked_range(-math.inf, end)[1]
    first, last = checked_range(0 if start is None else start, end)
    if not math.isfinite(first):
        raise ValueError(f"start must be finite, not {first}")
    if unit == "samples" and first < 0:
        raise ValueError(f"a start in samples must not be negative, not {first}")
    if unit == "samples" and (first % 1 or (last < math.inf and last % 1)):
        raise ValueError(f"positions in samples must be whole numbers, not {first} and {last}")
    return first, last


def whole_sample(position: float) -> int:
    """A position in samples as an integer; infinity lies beyond every stream."""
    return math.floor(max(0, min(position, _FARTHEST_SAMPLE)) + 0.5)
