"""Finds the remote files that a pass's coming items will read, and has them fetched."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from avdec.data._draws import Draw, as_asked
from avdec.data._fetch_ahead import Fetch, Fetched, Fetchers
from avdec.data._parts import Part, Parts, wrapped_by
from avdec.data._samples import Samples
from avdec.data._schedule import Turn

Item: TypeAlias = tuple[Part, Any, Draw]  # with the index within the part

# A wrapper is taken to keep the order of what it holds, until so many fetches in a row go unused.
_MOST_UNUSED = 16


class RemoteItems:
    """Of one pass. `remote` are its data sets that have any URLs."""

    def __init__(
        self, remote: set[Samples], threads: int, items_of: Callable[[Turn], list[Item]]
    ) -> None:
        self._remote = remote
        self._items_of = items_of
        self._fetchers = Fetchers(threads)
        self._wrapped: dict[int, list[Parts]] = {}  # by the id of the wrapper
        self._unused_counts: collections.Counter[Samples] = collections.Counter()
        self._by_turn: dict[int, list[Fetched]] = {}

    def stop(self) -> None:
        self._fetchers.stop()
        self._by_turn.clear()  # which refer back to this

    def ahead_of(self, turns: Iterator[Turn]) -> Iterator[Turn]:
        """The same turns. Each comes once the fetches of the next ones have been asked for."""
        coming: collections.deque[Turn] = collections.deque()
        ahead_count = 0
        try:
            for turn in turns:
                self._by_turn[turn.number] = [self._fetch(*item) for item in self._items_of(turn)]
                coming.append(turn)
                ahead_count += len(turn.indices)
                while ahead_count - len(coming[0].indices) >= self._fetchers.samples_ahead:
                    ahead_count -= len(coming[0].indices)
                    yield coming.popleft()
        except Exception:  # A sampler's error comes where it would have without looking ahead.
            yield from coming
            raise
        yield from coming

    def take(self, turn: Turn) -> list[Fetched]:
        return self._by_turn.pop(turn.number)

    def _fetch(self, part: Part, index: Any, draw: Draw) -> Fetched:
        fetches = []
        for samples, row in self._rows_of(part, index):
            is_wanted = samples in self._remote and self._unused_counts[samples] < _MOST_UNUSED
            if is_wanted and (location := samples.rows.location(row)).is_remote:
                open_file = functools.partial(samples.fetch, row, as_asked(draw, index, row))
                fetches.append((samples, self._fetchers.start(location, open_file)))
        release = functools.partial(self._release, fetches)
        return Fetched([fetch for _, fetch in fetches], self._fetchers.cancellation, release)

    def _release(self, fetches: list[tuple[Samples, Fetch]]) -> None:
        for samples, fetch in fetches:
            count = self._unused_counts[samples]
            self._unused_counts[samples] = 0 if fetch.was_taken else count + 1
            fetch.release()

    def _rows_of(self, part: Part, index: Any) -> Iterator[tuple[Samples, int]]:
        if part.is_plain:
            yield part.samples[0], index
        elif not self._remote.isdisjoint(part.samples):
            if id(part.dataset) not in self._wrapped:
                has_length = hasattr(part.dataset, "__len__")
                self._wrapped[id(part.dataset)] = list(wrapped_by(part)) if has_length else []
            for held in self._wrapped[id(part.dataset)]:
                if held.has(index):
                    yield from self._rows_of(*held.locate(index))
