"""Deals a pass's indices out to the ranks. A step has one batch for each rank."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch

Step: TypeAlias = list[list[Any]]

_HELD_BACK_STEPS = 64  # whose batches can be split, so that the last step has one for each rank


class Ranks(NamedTuple):
    own: int = 0
    count: int = 1  # type: ignore[assignment]


def running_ranks() -> Ranks:
    group = torch.distributed
    if group.is_available() and group.is_initialized():
        return Ranks(group.get_rank(), group.get_world_size())
    return Ranks()


class Padding(int):
    """An index that comes once more, only so that the ranks get equally much."""


class Filler(Padding):
    """Padding that an evaluation must not count."""


class Dealing(NamedTuple):
    batch_size: int  # 0 where a batch sampler or `batch_seconds` decides
    rank_count: int
    drop_last: bool
    is_evaluation: bool  # so every row comes exactly once
    has_buckets: bool
    fills_batches: bool  # since Accelerate gathers only batches of one size
    batch_seconds: float | None = None

    def batch_count(self, row_counts: Iterable[int]) -> int:
        """For so many rows in each bucket."""
        rounded = math.floor if self.drop_last else math.ceil
        return sum(rounded(count / self.batch_size) for count in row_counts)

    def batch_count_for_any(self, row_count: int, bucket_count: int) -> int:
        """One that can be reached however the rows fall into the buckets."""
        left_over = bucket_count * (self.batch_size - 1)
        if self.drop_last:
            return max(math.ceil((row_count - left_over) / self.batch_size), 0)
        return min((row_count + left_over) // self.batch_size, row_count)

    def step_count(self, batch_count: int) -> int:
        return (batch_count + (0 if self.drop_last else self.rank_count - 1)) // self.rank_count

    def own_step_count(self, batch_count: int, row_count: int) -> int:
        """In the loader's own order, where training leaves out a few rows and repeats none."""
        count = self.step_count(batch_count)
        if self.is_evaluation or self.fills_batches:
            return count
        rows_of_a_rank = row_count // self.rank_count
        return (
            min(count, rows_of_a_rank) if self.has_buckets else self.batch_count([rows_of_a_rank])
        )

    def padding(self, index: Any) -> Any:
        if not isinstance(index, int):
            return index
        return Filler(index) if self.is_evaluation else Padding(index)


def in_turn(order: Sequence[int], dealing: Dealing) -> Iterator[Step]:
    """The ranks take one row each in turn, so any number of them can go on from any row."""
    ranks = dealing.rank_count
    step_size = dealing.batch_size * ranks
    multiple = step_size if dealing.drop_last else 1 if dealing.is_evaluation else ranks
    end = len(order) - len(order) % multiple
    edges = [*range(0, end, step_size), end]
    if len(edges) > 2 and dealing.batch_size > 1:
        edges[-2] = min(edges[-2], end - ranks)  # which leaves every rank a row in the last step
    for start, stop in itertools.pairwise(edges):
        rows = list(order[start:stop])
        yield [rows[rank::ranks] or [dealing.padding(rows[0])] for rank in range(ranks)]


def batched(
    indices: Iterable[Any], dealing: Dealing, bucket_of: Callable[[Any], int]
) -> Iterator[list[Any]]:
    filling: dict[int, list[Any]] = {}
    for index in indices:
        batch = filling.setdefault(bucket := bucket_of(index), [])
        batch.append(index)
        if len(batch) == dealing.batch_size:
            yield filling.pop(bucket)
    if not dealing.drop_last:
        yield from filling.values()


def dealt(batches: Iterable[list[Any]], dealing: Dealing, count: int | None) -> Iterator[Step]:
    """The ranks take one batch each in turn, for `count` steps or as many as that makes."""
    steps = _grouped(batches, dealing, count)
    first = next(steps, None)
    if first is None:
        return
    spares = itertools.cycle([index for batch in first for index in batch])
    for step in itertools.chain([first], steps):
        yield [_padded(batch, first[0], spares, dealing) for batch in step]


def _grouped(batches: Iterable[list[Any]], dealing: Dealing, count: int | None) -> Iterator[Step]:
    """At the end a batch may be empty."""
    ranks, given = dealing.rank_count, 0
    held: deque[list[Any]] = deque()
    for batch in itertools.islice(batches, None if count is None else count * ranks):
        held.append(batch)
        if len(held) == _HELD_BACK_STEPS * ranks:
            yield [held.popleft() for _ in range(ranks)]
            given += 1
    wanted = ranks * (dealing.step_count(len(held)) if count is None else count - given)
    last = list(held) if dealing.fills_batches else _split(list(held), wanted)
    if last:
        last += [[]] * (wanted - len(last))
        yield from (last[start : start + ranks] for start in range(0, wanted, ranks))


def _split(batches: list[list[Any]], count: int) -> list[list[Any]]:
    """Halve the largest, and of those the last, until there are `count` or none can be."""
    while batches and len(batches) < count:
        place = max(reversed(range(len(batches))), key=lambda place: len(batches[place]))
        if (half := (len(batches[place]) + 1) // 2) == len(batches[place]):
            break
        batches[place : place + 1] = batches[place][:half], batches[place][half:]
    return batches


def _padded(
    batch: list[Any], first: list[Any], spares: Iterator[Any], dealing: Dealing
) -> list[Any]:
    size = (dealing.batch_size or len(batch or first)) if dealing.fills_batches else 1
    if len(batch) >= size:
        return batch
    if dealing.has_buckets:
        spares = itertools.cycle(batch or first)
    return batch + list(map(dealing.padding, itertools.islice(spares, size - len(batch))))
