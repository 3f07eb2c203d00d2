"""Finds another item for the place of a bad file, unless too many are bad."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec import InvalidMediaError
from avdec.data._draws import Draw, Purpose, ask
from avdec.data._length_batches import bucket_of_length
from avdec.data._parts import Part, Parts
from avdec.data._samples import BadFile

_MOST_FAILURES_IN_A_ROW = 50
# Random rows are opened until the good or the bad ones lead by so many. With four in ten bad, the
# bad ones get there once in ten million times.
_LEAD_OF_GOOD, _LEAD_OF_BAD = 6, 40
_MOST_ROWS_SURVEYED = 1000
_FEWEST_BAD_ROWS_TO_STOP = 5


class StandIns:
    """Each is an item of the bad file's own part, and is among `own_indices` of the whole."""

    def __init__(self, parts: Parts, own_indices: Any) -> None:
        self._parts = parts
        self._own_indices = own_indices
        # By part and bucket. Listing them for each bad file would take the square of the rows.
        self._known_items: dict[tuple[int, int | None], NDArray[np.intp]] = {}
        self._known_durations: dict[int, NDArray[np.float64]] = {}

    def read(self, failure: BadFile, part: Part, index: Any) -> Any:
        """For the part's item `index`."""
        if not (isinstance(index, int) and len(self._parts)):  # so there is nothing else to ask for
            raise failure.__cause__ or failure
        random = failure.draw.random(Purpose.STAND_INS, failure.seed, index)
        own_items = self._items(part, None)
        candidates = self._candidates(failure.draw, part, index, random)

        draw = failure.draw._replace(variant=failure.draw.variant._replace(replaced=index + 1))
        last_cause, noun = str(failure), failure.noun
        for tried, candidate in enumerate(candidates):
            try:
                item = ask(part.get_item, candidate, draw)
            except BadFile as error:
                last_cause = str(error)
                continue
            if tried:
                rows = _some_of(own_items, None, _MOST_ROWS_SURVEYED, random)
                _require_most(rows, lambda row: _can_read(part, row, draw.epoch), noun, last_cause)
            return item
        count = len(candidates) + 1
        if count >= len(own_items):
            summary = f"none of the {count} {noun}s can be read"
        elif count < _MOST_FAILURES_IN_A_ROW:
            summary = (
                f"a bad {noun} cannot be replaced, because no readable {noun} is short enough "
                f"for the {draw.most_seconds:g} s that its batch has room for"
            )
        else:
            summary = f"{count} {noun}s in a row could not be read"
        raise InvalidMediaError(f"{summary}; the last error: {last_cause}") from None

    def _candidates(
        self, draw: Draw, part: Part, index: int, random: np.random.Generator
    ) -> list[int]:
        """Those of the same bucket come first. Any other video is decoded in its shape."""
        parts, most = self._parts, _MOST_FAILURES_IN_A_ROW - 1
        if parts.durations is not None:
            return self._short_enough(part, index, draw.most_seconds, random)[:most]
        candidates = _some_of(self._items(part, None), index, most, random)
        if parts.bucket_numbers is None:
            return candidates
        alike = self._items(part, parts.buckets.index(draw.bucket))
        preferred = _some_of(alike, index, _MOST_FAILURES_IN_A_ROW // 2, random)
        return list(dict.fromkeys(preferred + candidates))[: len(candidates)]

    def _short_enough(
        self, part: Part, index: int, most_seconds: float, random: np.random.Generator
    ) -> list[int]:
        """The longest come first, since they leave the least padding."""
        durations, found = self._durations(part), []
        for bucket in range(int(bucket_of_length(most_seconds)), -1, -1):
            some = _some_of(self._items(part, bucket), index, _MOST_FAILURES_IN_A_ROW, random)
            found += [item for item in some if durations[item] <= most_seconds]
            if len(found) >= _MOST_FAILURES_IN_A_ROW:
                break
        return found

    def _durations(self, part: Part) -> NDArray[np.float64]:
        """By the part's own indices."""
        parts = self._parts
        if part.number not in self._known_durations:
            assert parts.durations is not None
            is_own = parts.part_numbers == part.number
            durations = np.zeros(parts.inner[is_own].max() + 1)
            durations[parts.inner[is_own]] = parts.durations[is_own]
            self._known_durations[part.number] = durations
        return self._known_durations[part.number]

    def _items(self, part: Part, bucket: int | None) -> NDArray[np.intp]:
        """In order, and each once."""
        parts, key = self._parts, (part.number, bucket)
        if key not in self._known_items:
            is_own = np.zeros(len(parts), bool)
            is_own[self._own_indices] = True
            is_own &= parts.part_numbers == part.number
            if bucket is not None:
                is_own &= parts.bucket_numbers == bucket
            self._known_items[key] = np.flatnonzero(np.bincount(parts.inner[is_own]))
        return self._known_items[key]


def _some_of(
    items: NDArray[np.intp], left_out: int | None, most: int, random: np.random.Generator
) -> list[int]:
    place = len(items) if left_out is None else int(items.searchsorted(left_out))
    count = len(items) - (place < len(items) and items.item(place) == left_out)
    places = random.choice(count, min(count, most), replace=False)
    if count < len(items):
        places += places >= place
    chosen: list[int] = items[places].tolist()
    return chosen


def _can_read(part: Part, index: int, epoch: int) -> bool:
    if part.is_plain:
        return part.samples[0].can_open(index)
    try:
        ask(part.get_item, index, Draw(epoch))
    except BadFile:
        return False
    return True


def _require_most(rows: list[int], can_read: Callable[[int], bool], noun: str, cause: str) -> None:
    """A run on a data set that is mostly missing would train on the rest again and again."""
    good = bad = 0
    for row in rows:
        is_good = can_read(row)
        good, bad = good + is_good, bad + (not is_good)
        if good - bad == _LEAD_OF_GOOD or bad - good == _LEAD_OF_BAD:
            break
    if bad > good and bad >= _FEWEST_BAD_ROWS_TO_STOP:
        raise InvalidMediaError(
            f"most {noun}s cannot be read: {bad} of {good + bad} that were tried at random "
            f"failed. One of the errors: {cause}"
        ) from None
