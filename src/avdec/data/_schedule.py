"""Which items a rank reads in a pass, batch by batch. It reads none itself."""

from __future__ import annotations

import collections
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avdec.data._draws import Draw, Purpose, Variant
from avdec.data._given_sampler import GivenSampler
from avdec.data._length_batches import LengthBatches
from avdec.data._order import Dealing, Padding, Step, batched, dealt, in_turn
from avdec.data._parts import Parts
from avdec.data._progress import Place


class Turn(NamedTuple):
    """One rank's share of a step."""

    number: int
    indices: list[Any]
    occurrences: list[int]  # how often each has come before in the pass
    step: Step
    # Those of the `Place` after it.
    rows_done: tuple[int, ...]
    sampler_checksum: int


class Schedule:
    """Of one pass."""

    def __init__(
        self, parts: Parts, dealing: Dealing, sampler: GivenSampler | None, shuffle: bool, seed: int
    ) -> None:
        self.parts = parts
        self.dealing = dealing
        self.own_indices: Any = slice(None)  # which stand-ins may come from
        self._sampler = sampler
        self._shuffle = shuffle
        self._seed = seed
        self._buckets = None if parts.bucket_numbers is None else parts.bucket_numbers.data

    def step_count(self) -> int:
        """Raises TypeError for a sampler without a length."""
        dealing, row_counts = self.dealing, self.parts.row_counts
        if dealing.batch_seconds:
            if self._sampler:
                raise TypeError(
                    "a loader with a sampler and batch_seconds has no length, because the number "
                    "of its batches depends on the rows that the sampler picks"
                )
            count = len(self._by_length(np.arange(len(self.parts))))
            return dealing.own_step_count(count, len(self.parts))
        if self._sampler is None:
            return dealing.own_step_count(dealing.batch_count(row_counts), len(self.parts))
        length = len(self._sampler.sampler)  # type: ignore[arg-type]
        if self._sampler.gives_batches:
            return dealing.step_count(length)
        if not dealing.has_buckets:
            return dealing.step_count(dealing.batch_count([length]))
        return dealing.step_count(dealing.batch_count_for_any(length, sum(map(bool, row_counts))))

    def turns(self, place: Place, rank: int, skipped_count: int) -> Iterator[Turn]:
        """From the place on, or after so many steps of the pass if that is later."""
        turns = self._from(place, rank)
        return itertools.dropwhile(lambda turn: turn.number < skipped_count, turns)

    def _from(self, place: Place, rank: int) -> Iterator[Turn]:
        done = place.rows_done
        turns = self._counted(self.steps(place), rank, (), 0)
        if not any(done):
            return turns
        last = next((turn for turn in turns if sum(turn.rows_done) >= sum(done)), None)
        if self._sampler is None:
            if last and last.rows_done == done:
                return turns
            # The batch size or the ranks have changed.
            number = last.number + 1 if last else 0
            return self._counted(self._own_steps(place.epoch, done), rank, done, number)
        if last is None or (
            place.sampler_checksum is not None
            and (last.rows_done, last.sampler_checksum) != (done, place.sampler_checksum)
        ):
            raise ValueError(
                "the sampler does not give the batches that it gave before the state was saved. "
                "To resume, keep the batch size and the number of ranks, and make the sampler's "
                "order depend only on set_epoch, a torch.Generator or the global random "
                "generators. To start an epoch from its beginning instead, call set_epoch"
            )
        return turns

    def steps(self, place: Place) -> Iterator[Step]:
        return self._given_steps(place) if self._sampler else self._own_steps(place.epoch, ())

    def _own_steps(self, epoch: int, rows_done: tuple[int, ...]) -> Iterator[Step]:
        order = np.arange(len(self.parts))
        if self._shuffle:
            Draw(epoch).random(Purpose.ORDER, self._seed).shuffle(order)
        buckets = self.parts.bucket_numbers
        dealing = self.dealing
        if any(rows_done):
            order = order[rows_done[0] :] if buckets is None else _rest(order, buckets, rows_done)
        if dealing.batch_seconds:
            by_length = self._by_length(order)
            random = Draw(epoch).random(Purpose.BATCHES, self._seed) if self._shuffle else None
            count = dealing.own_step_count(len(by_length), len(order))
            return dealt(by_length.batches(random), dealing, count)
        if buckets is None and not dealing.fills_batches:
            return in_turn(order.data, dealing)
        row_counts = [len(order)] if buckets is None else np.bincount(buckets[order]).tolist()
        count = dealing.own_step_count(dealing.batch_count(row_counts), len(order))
        return dealt(batched(order.data, dealing, self._bucket_of), dealing, count)

    def _by_length(self, indices: NDArray[np.intp]) -> LengthBatches:
        assert self.parts.durations is not None and self.dealing.batch_seconds
        return LengthBatches(indices, self.parts.durations[indices], self.dealing.batch_seconds)

    def _given_steps(self, place: Place) -> Iterator[Step]:
        sampler, dealing = self._sampler, self.dealing
        assert sampler
        draw = Draw(place.epoch, Variant(lap=place.lap))
        blocks = sampler.blocks(draw, self._seed, is_shared=dealing.rank_count > 1)
        first = next(blocks, [])
        indices = itertools.chain.from_iterable(first) if sampler.gives_batches else first
        self.own_indices = [index for index in indices if self.parts.has(index)]
        if dealing.batch_seconds:
            random = draw.random(Purpose.BATCHES, self._seed)
            by_length = map(self._block_by_length, itertools.chain([first], blocks))
            batches = itertools.chain.from_iterable(each.batches(random) for each in by_length)
            return dealt(batches, dealing, None)
        items = itertools.chain(first, itertools.chain.from_iterable(blocks))
        if sampler.gives_batches:
            return dealt(items, dealing, None)
        # With buckets, ranks that have as many rows would not have as many batches.
        count = (
            self.step_count()
            if dealing.has_buckets and isinstance(sampler.sampler, Sized)
            else None
        )
        return dealt(batched(items, dealing, self._bucket_of), dealing, count)

    def _block_by_length(self, block: list[Any]) -> LengthBatches:
        for index in itertools.filterfalse(self.parts.has, block):
            raise ValueError(
                f"batch_seconds needs a sampler of row numbers, but the sampler gives {index!r}"
            )
        return self._by_length(np.array(block, np.intp))

    def _bucket_of(self, index: Any) -> int:
        return self._buckets[index] if self._buckets and self.parts.has(index) else 0

    def _counted(
        self, steps: Iterable[Step], rank: int, start: tuple[int, ...], first_number: int
    ) -> Iterator[Turn]:
        rows_done = [*start, *[0] * (len(self.parts.row_counts) - len(start))]
        occurrences, checksum = _Occurrences(self.parts), 0
        for number, step in enumerate(steps, first_number):
            counts = [list(map(occurrences.count, batch)) for batch in step]
            for batch in step:
                real = [index for index in batch if not isinstance(index, Padding)]
                if self.dealing.batch_seconds:  # whose batches may span buckets
                    for bucket in map(self._bucket_of, real):
                        rows_done[bucket] += 1
                else:
                    rows_done[self._bucket_of(batch[0])] += len(real)
            if self._sampler:
                checksum = zlib.crc32(repr(step).encode(), checksum)
            yield Turn(number, step[rank], counts[rank], step, tuple(rows_done), checksum)


def _rest(
    order: NDArray[np.intp], buckets: NDArray[np.integer[Any]], rows_done: tuple[int, ...]
) -> NDArray[np.intp]:
    """The order without so many of the first rows of each bucket."""
    own_buckets, is_left = buckets[order], np.ones(len(order), bool)
    for bucket, count in enumerate(rows_done):
        if count:
            is_left[np.flatnonzero(own_buckets == bucket)[:count]] = False
    return order[is_left]


class _Occurrences:
    """By row, which several indices may lead to."""

    def __init__(self, parts: Parts) -> None:
        row_ids = parts.row_ids()
        self._parts = parts
        self._row_ids = row_ids.data
        self._by_row = np.zeros(row_ids.max(initial=0) + 1, np.uint32).data
        self._by_key: collections.Counter[str] = collections.Counter()

    def count(self, index: Any) -> int:
        """Returns how often it has been counted before."""
        if self._parts.has(index):
            self._by_row[self._row_ids[index]] += 1
            return int(self._by_row[self._row_ids[index]]) - 1
        self._by_key[repr(index)] += 1
        return self._by_key[repr(index)] - 1
