"""Finds another item for the place of a bad file, unless too many are bad."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec import InvalidMediaError
from avdec.data._draws import Draw, Purpose, ask
from avdec.data._parts import Part, Parts
from avdec.data._samples import BadFile

_MOST_FAILURES_IN_A_ROW = 50
# Random rows are opened until the good or the bad ones lead by so many. With four in ten bad, the
# bad ones get there once in ten million times.
_LEAD_OF_GOOD, _LEAD_OF_BAD = 6, 40
_MOST_ROWS_SURVEYED = 1000
_FEWEST_BAD_ROWS_TO_STOP = 5


def read_stand_in(failure: BadFile, parts: Parts, part: Part, index: Any, own_indices: Any) -> Any:
    """For the part's item `index`. It is one of the part's items among `own_indices` of the whole.

    One of the same bucket is preferred, and any other is decoded in that bucket's shape.
    """
    if not (isinstance(index, int) and len(parts)):  # so there is no telling what else to ask for
        raise failure.__cause__ or failure
    is_own = np.zeros(len(parts), bool)
    is_own[own_indices] = True
    is_own &= (parts.part_numbers == part.number) & (parts.inner != index)
    others = np.unique(parts.inner[is_own])
    random = failure.draw.random(Purpose.STAND_INS, failure.seed, index)
    candidates = _some_of(others, _MOST_FAILURES_IN_A_ROW - 1, random)
    if parts.bucket_numbers is not None:
        is_own &= parts.bucket_numbers == parts.buckets.index(failure.draw.bucket)
        alike = _some_of(np.unique(parts.inner[is_own]), _MOST_FAILURES_IN_A_ROW // 2, random)
        candidates = list(dict.fromkeys(alike + candidates))[: len(candidates)]

    draw = failure.draw._replace(variant=failure.draw.variant._replace(replaced=index + 1))
    last_cause = str(failure)
    for tried, candidate in enumerate(candidates):
        try:
            item = ask(part.get_item, candidate, draw)
        except BadFile as error:
            last_cause = str(error)
            continue
        if tried:
            rows = _some_of(np.append(others, index), _MOST_ROWS_SURVEYED, random)
            _require_most(rows, lambda row: _can_read(part, row, draw.epoch), last_cause)
        return item
    count = len(candidates) + 1
    summary = (
        f"none of the {count} videos can be read"
        if len(candidates) == len(others)
        else f"{count} videos in a row could not be read"
    )
    raise InvalidMediaError(f"{summary}; the last: {last_cause}") from None


def _some_of(rows: NDArray[np.intp], most: int, random: np.random.Generator) -> list[int]:
    chosen: list[int] = rows[random.choice(len(rows), min(len(rows), most), replace=False)].tolist()
    return chosen


def _can_read(part: Part, index: int, epoch: int) -> bool:
    if part.is_plain:
        return part.samples[0].can_open(index)
    try:
        ask(part.get_item, index, Draw(epoch))
    except BadFile:
        return False
    return True


def _require_most(rows: list[int], can_read: Callable[[int], bool], cause: str) -> None:
    """A run on a data set that is mostly missing would train on the rest again and again."""
    good = bad = 0
    for row in rows:
        is_good = can_read(row)
        good, bad = good + is_good, bad + (not is_good)
        if good - bad == _LEAD_OF_GOOD or bad - good == _LEAD_OF_BAD:
            break
    if bad > good and bad >= _FEWEST_BAD_ROWS_TO_STOP:
        raise InvalidMediaError(
            f"most videos cannot be read: {bad} of {good + bad} that were tried at random, "
            f"such as {cause}"
        ) from None
