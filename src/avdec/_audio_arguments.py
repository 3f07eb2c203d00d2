"""Checks of what callers pass to the audio methods."""

from __future__ import annotations

import math
import operator
from typing import Any

from avdec._errors import UsageError

MAX_SAMPLE_RATE = 3_072_000
MAX_CHANNELS = 64
_FARTHEST_SAMPLE = 2**62


def check_unit(unit: str) -> None:
    if unit not in ("seconds", "samples"):
        raise UsageError(f"the audio unit must be 'seconds' or 'samples', not {unit!r}")


def check_dtype(dtype: str) -> None:
    if not isinstance(dtype, str) or dtype not in ("float32", "native"):
        raise ValueError(f"dtype must be 'float32' or 'native', not {dtype!r}")


def checked_sample_rate(sample_rate: Any) -> int | None:
    return _checked_count("sample_rate", sample_rate, MAX_SAMPLE_RATE)


def checked_channels(channels: Any) -> int | None:
    return _checked_count("channels", channels, MAX_CHANNELS)


def checked_range(start: Any, end: Any) -> tuple[float, float]:
    """The two ends as floats, with infinity for an open end."""
    first = _checked_number("start", start)
    last = math.inf if end is None else _checked_number("end", end)
    if first > last:
        raise UsageError(f"the audio range starts at {start}, after its end at {end}")
    return first, last


def whole_sample(position: float) -> int:
    """A position in samples as an integer; infinity lies beyond every stream."""
    return math.floor(max(0, min(position, _FARTHEST_SAMPLE)) + 0.5)


def _checked_number(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if math.isnan(value):
        raise ValueError(f"{name} must not be NaN")
    return float(value)


def _checked_count(name: str, value: Any, highest: int) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    count = operator.index(value)
    if not 1 <= count <= highest:
        raise ValueError(f"{name} must be from 1 to {highest}, not {count}")
    return count
