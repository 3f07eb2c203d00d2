"""What makes each draw of a row fresh, and a run repeatable all the same.

A sample's random numbers follow from the seed, the row and a `Draw`. A loader works out the draw
from its own place, and leaves it with the thread, where the data set finds it under any wrapper.
Without a loader, `DrawCounts` gives it.
"""

from __future__ import annotations

import enum
import math
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from avdec.data._batch import Room, new_memory
from avdec.data._fetch_ahead import Fetched

LAST_EPOCH = 2**32 - 1


class Purpose(enum.IntEnum):
    """Each has random numbers of its own."""

    SAMPLE = 1
    STAND_INS = 2
    ORDER = 3
    TRANSFORM = 4
    SAMPLER = 5
    BATCHES = 6


class Bucket(NamedTuple):
    num: int
    height: int
    width: int


class Variant(NamedTuple):
    """Tells apart the draws of one row in one epoch. The first has only zeros."""

    occurrence: int = 0  # how often the row has come before
    lap: int = 0  # passes since the epoch was set, where they cannot move it on
    rank: int = 0  # where each rank has a sampler of its own
    replaced: int = 0  # 1 more than the index of the bad file that it stands in for
    part: int = 0  # which wrapper asked
    asked: int = 0  # 1 more than the index that a wrapper was asked for, if that is not the row
    call: int = 0  # how many samples the wrapper has taken for that index


FIRST = Variant()


class Draw(NamedTuple):
    epoch: int
    variant: Variant = FIRST
    room: Room = new_memory
    bucket: Bucket | None = None  # if it is not the row's own
    is_filler: bool = False
    is_for_collate: bool = False  # and nothing else, so that it may have arrays for small tensors
    is_evaluation: bool = False  # so every row comes exactly once
    most_seconds: float = math.inf  # its share of a loader's `batch_seconds`
    fetched: Fetched | None = None

    def seeds(self, purpose: Purpose, seed: int, row: int = 0) -> np.random.SeedSequence:
        key = () if self.variant == FIRST else self.variant
        numbers = [purpose, self.epoch, row, seed]
        # An array gives the same as a list, in half the time.
        is_small = 0 <= row < 2**32 and seed < 2**32
        entropy = np.array(numbers, np.uint32) if is_small else numbers
        return np.random.SeedSequence(entropy, spawn_key=key)

    def random(self, purpose: Purpose, seed: int, row: int = 0) -> np.random.Generator:
        return np.random.Generator(np.random.PCG64(self.seeds(purpose, seed, row)))


class _Asking(threading.local):
    """The item that this thread is reading."""

    is_active = False
    draw: Draw | None = None
    index: Any = None
    calls = 0


_asking = _Asking()


def is_asking() -> bool:
    return _asking.is_active


def ask(get_item: Callable[[Any], Any], index: Any, draw: Draw | None, calls: int = 0) -> Any:
    """Read an item, however many data sets that takes. A bad file raises `BadFile`.

    `calls` is how many of its samples come without asking.
    """
    _asking.is_active, _asking.draw, _asking.index, _asking.calls = True, draw, index, calls
    try:
        return get_item(index)
    finally:
        _asking.is_active, _asking.draw = False, None


def asked_draw(row: int) -> Draw | None:
    """For the next sample of the item that is being read."""
    draw, call = _asking.draw, _asking.calls
    if draw is None:
        return None
    _asking.calls += 1
    return as_asked(draw, _asking.index, row, call)


def as_asked(draw: Draw, index: Any, row: int, call: int = 0) -> Draw:
    """The draw of a row that a wrapper takes for its item `index`."""
    asked = 0 if not isinstance(index, int) or index == row else abs(index) + 1
    if not (call or asked):
        return draw
    variant = draw.variant._replace(asked=asked, call=call)
    if call:  # It has no place of its own in the batch.
        return draw._replace(variant=variant, room=new_memory, most_seconds=math.inf)
    return draw._replace(variant=variant)
