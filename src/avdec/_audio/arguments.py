"""Checks of what callers pass to the audio methods."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from avdec._base.arguments import (
    checked_channels,
    checked_choice,
    checked_integer,
    checked_number,
    checked_sample_rate,
)
from avdec._base.errors import UsageError

_FARTHEST_SAMPLE = 2**62
_TYPES = ("float32", "float16", "bfloat16", "int16", "native")


class SampleForm(NamedTuple):
    """What is made of the decoded samples, whichever they are."""

    channels: int | None = None
    channel: int | None = None
    dtype: str = "float32"
    mix: str = "average"
    resampler: str = "default"


class AudioRequest(NamedTuple):
    """Checked arguments of `audio()`. A `start` of None is the first sample."""

    start: float | None
    end: float
    unit: str
    sample_rate: int | None
    pad: bool
    precise: bool
    form: SampleForm

    @classmethod
    def of(
        cls,
        *,
        start: float | None,
        end: float | None,
        unit: str,
        sample_rate: int | None,
        channels: int | None,
        dtype: str,
        pad: bool,
        precise: bool,
        mix: str,
        channel: int | None = None,
        resampler: str = "default",
    ) -> AudioRequest:
        check_unit(unit)
        checked_choice("dtype", dtype, _TYPES)
        checked_choice("resampler", resampler, ("default", "high"))
        checked_choice("mix", mix, ("average", "speakers"))
        rate, channels = checked_sample_rate(sample_rate), checked_channels(channels)
        start, end = _checked_audio_range(start, end, unit)
        if channel is not None:
            channel = checked_integer("channel", channel, 0)
        form = SampleForm(channels, channel, dtype, mix, resampler)
        return cls(start, end, unit, rate, bool(pad), bool(precise), form)


def check_unit(unit: str) -> None:
    if unit not in ("seconds", "samples"):
        raise UsageError(f"the audio unit must be 'seconds' or 'samples', not {unit!r}")


def checked_range(start: Any, end: Any) -> tuple[float, float]:
    """The two ends as floats, with infinity for an open end."""
    first = checked_number("start", start)
    last = math.inf if end is None else checked_number("end", end)
    if first > last:
        raise UsageError(f"the audio range starts at {start}, after its end at {end}")
    return first, last


def _checked_audio_range(start: Any, end: Any, unit: str) -> tuple[float | None, float]:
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
