"""Checks of arguments, with errors that name the argument and the rule."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

_HIGHEST_SAMPLE_RATE = 3_072_000
_MOST_CHANNELS = 64
_UNCHANGING_TYPES = frozenset({type(None), bool, int, float, str})

_T = TypeVar("_T")


def remembered(check: Callable[..., _T]) -> Callable[..., _T]:
    """Spares a loop of small calls the same checks each time. Callers share the result."""
    cached = functools.lru_cache(maxsize=64, typed=True)(check)

    def recall(*values: Any, **named: Any) -> _T:
        is_unchanging = _UNCHANGING_TYPES.issuperset(map(type, (*values, *named.values())))
        return (cached if is_unchanging else check)(*values, **named)

    return recall


def checked_integer(name: str, value: Any, lowest: int, highest: int | None = None) -> int:
    if type(value) is int and lowest <= value and (highest is None or value <= highest):
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = operator.index(value)
    if number < lowest or (highest is not None and number > highest):
        bounds = f"at least {lowest}" if highest is None else f"from {lowest} to {highest}"
        raise ValueError(f"{name} must be {bounds}, not {number}")
    return number


def checked_number(name: str, value: Any) -> float:
    """Any float but NaN."""
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if math.isnan(number):
        raise ValueError(f"{name} must be a number, not NaN")
    return number


def checked_positive(name: str, value: Any) -> float:
    number = checked_number(name, value)
    if not 0 < number < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {number}")
    return number


def checked_sample_rate(rate: Any) -> int | None:
    return None if rate is None else checked_integer("sample_rate", rate, 1, _HIGHEST_SAMPLE_RATE)


def checked_channels(channels: Any) -> int | None:
    return None if channels is None else checked_integer("channels", channels, 1, _MOST_CHANNELS)


def checked_choice(name: str, value: _T, choices: Sequence[object]) -> _T:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value
