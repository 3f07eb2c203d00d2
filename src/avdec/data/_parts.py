"""What a data set is made of, as far as Subsets and ConcatDatasets let that be told."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import ConcatDataset, Subset

from avdec.data._audio_samples import AudioSamples
from avdec.data._draws import Bucket
from avdec.data._length_batches import LENGTH_BUCKET_COUNT, bucket_of_length
from avdec.data._samples import Samples

_DEEPEST_WRAPPING = 4
_MOST_ITEMS_SEARCHED = 256  # a longer list holds rows


class Part(NamedTuple):
    """One of avdec's data sets, or any other data set that has to be asked for its items."""

    dataset: Any
    get_item: Callable[[Any], Any]
    number: int
    is_plain: bool  # its indices are the rows of its `samples`
    samples: list[Samples]  # of avdec's data sets in it


class Parts:
    """Index `i` of the whole is index `inner[i]` of `parts[part_numbers[i]]`.

    With `is_by_length` the buckets are those of `_length_batches`, and `durations` has each index's
    longest possible sample in seconds.
    """

    def __init__(self, dataset: Any, is_by_length: bool = False) -> None:
        self.whole = dataset
        self.parts: list[Part] = []
        self.part_numbers, self.inner = self._resolve(dataset)
        self.samples = list(dict.fromkeys(each for part in self.parts for each in part.samples))
        # None stands for the rows of the data sets that have no buckets.
        self.buckets = list(dict.fromkeys(b for each in self.samples for b in each.buckets))
        self.bucket_numbers: NDArray[np.integer[Any]] | None = None
        self.durations: NDArray[np.float64] | None = None
        if is_by_length:
            self.durations = _with_guesses(self.durations_at(slice(None), has_slack=True))
            self.bucket_numbers = bucket_of_length(self.durations)
        elif any(self.buckets):
            self.bucket_numbers = self._bucket_numbers()
        bucket_count = LENGTH_BUCKET_COUNT if is_by_length else len(self.buckets)
        self.row_counts: list[int] = (
            [len(self)]
            if self.bucket_numbers is None
            else np.bincount(self.bucket_numbers, minlength=bucket_count).tolist()
        )

    def __len__(self) -> int:
        return len(self.inner)

    def _resolve(self, dataset: Any) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        if reads_as(dataset, Subset):
            part_numbers, inner = self._resolve(dataset.dataset)
            indices = np.asarray(dataset.indices, np.intp)
            return part_numbers[indices], inner[indices]
        if reads_as(dataset, ConcatDataset):
            all_numbers, all_inner = zip(*map(self._resolve, dataset.datasets), strict=True)
            return np.concatenate(all_numbers), np.concatenate(all_inner)
        part = next((part for part in self.parts if part.dataset is dataset), None)
        count = len(dataset) if hasattr(dataset, "__len__") else 0
        if part is None:
            samples = list(held_by(dataset, lambda value: isinstance(value, Samples)))
            if is_plain := _is_own_dataset(dataset):
                samples.sort(key=lambda each: each is not dataset._samples)  # noqa: SLF001
                is_plain = count == len(samples[0].rows)
            self.parts.append(
                part := Part(dataset, dataset.__getitem__, len(self.parts), is_plain, samples)
            )
        return np.full(count, part.number), np.arange(count)

    def _bucket_numbers(self) -> NDArray[np.intp]:
        numbers = np.zeros(len(self), np.intp)
        for part in self.parts:
            is_own = self.part_numbers == part.number
            buckets, by_index = _buckets_of(part)
            self.buckets += [bucket for bucket in buckets if bucket not in self.buckets]
            renumbered = np.array([self.buckets.index(bucket) for bucket in buckets])
            numbers[is_own] = renumbered[0 if by_index is None else by_index[self.inner[is_own]]]
        return numbers

    def durations_at(self, indices: Any, has_slack: bool) -> NDArray[np.float64]:
        """Of these items in seconds, or NaN for a bad file. See `Durations` for the slack."""
        part_numbers, inner = self.part_numbers[indices], self.inner[indices]
        durations = np.zeros(len(inner))
        for part in self.parts:
            is_own = part_numbers == part.number
            durations[is_own] = _durations_of(part, inner[is_own], has_slack)
        return durations

    def has(self, index: Any) -> bool:
        """A sampler may give keys of any kind, which only the data set itself understands."""
        return isinstance(index, int) and -len(self.inner) <= index < len(self.inner)

    def locate(self, index: Any) -> tuple[Part, Any]:
        if self.has(index):
            return self.parts[self.part_numbers.item(index)], self.inner.item(index)
        return Part(self.whole, self.whole.__getitem__, 0, False, self.samples), index

    def row_ids(self) -> NDArray[np.intp]:
        """A number for each index, which is the same for those that lead to one item."""
        lengths = np.zeros(len(self.parts), np.intp)
        numbers = np.array([self._first_like(part) for part in self.parts])[self.part_numbers]
        np.maximum.at(lengths, numbers, self.inner + 1)
        ids: NDArray[np.intp] = (lengths.cumsum() - lengths)[numbers] + self.inner
        return ids

    def _first_like(self, part: Part) -> int:
        earlier = self.parts[: part.number]
        return next((each for each in earlier if _draw_alike(each, part)), part).number

    def checksum(self) -> int:
        checksums = np.array([each.checksum() for each in self.samples], np.int64)
        kind = np.full(int(self.durations is not None), LENGTH_BUCKET_COUNT)
        numbers = np.concatenate([checksums, self.part_numbers, self.inner, kind])
        return zlib.crc32(numbers.astype("<i8").tobytes())


def _draw_alike(one: Part, other: Part) -> bool:
    """Data sets with the same rows and seed would draw the same clips."""
    if not (one.is_plain and other.is_plain):
        return False
    first, second = one.samples[0], other.samples[0]
    may_be_alike = first.seed == second.seed and len(first.rows) == len(second.rows)
    return may_be_alike and first.checksum() == second.checksum()


def _buckets_of(part: Part) -> tuple[list[Bucket | None], NDArray[np.integer[Any]] | None]:
    if part.is_plain:
        return part.samples[0].buckets, part.samples[0].bucket_numbers
    if any(any(each.buckets) for each in part.samples):
        for parts in wrapped_by(part):
            if parts.bucket_numbers is not None:
                return parts.buckets, parts.bucket_numbers
    return [None], None


def _durations_of(part: Part, items: NDArray[np.intp], has_slack: bool) -> NDArray[np.float64]:
    if part.is_plain and isinstance(part.samples[0], AudioSamples):
        return part.samples[0].padded_durations(items, has_slack)
    if not part.is_plain and (wrapped := next(wrapped_by(part), None)) is not None:
        return wrapped.durations_at(items, has_slack)
    raise ValueError(
        f"batch_seconds needs the duration of each row, which {type(part.dataset).__name__} does "
        "not provide; give an AudioDataset, a Subset or ConcatDataset of one, or a wrapper that "
        "has the same length as the AudioDataset in it"
    )


def _with_guesses(durations: NDArray[np.float64]) -> NDArray[np.float64]:
    """A file that cannot be read gets a place that half of the others would fit."""
    is_bad = np.isnan(durations)
    if is_bad.any():
        durations[is_bad] = 1 if is_bad.all() else np.median(durations[~is_bad])
    return durations


def wrapped_by(part: Part) -> Iterator[Parts]:
    """A wrapper is taken to keep the order of a data set that is as long as itself."""
    for held in getattr(part.dataset, "__dict__", {}).values():
        if hasattr(held, "__getitem__") and any(held_by(held, _is_own_dataset, 2)):
            parts = Parts(held)
            if len(parts) == len(part.dataset):
                yield parts


def _is_own_dataset(value: Any) -> bool:
    return isinstance(getattr(value, "__dict__", {}).get("_samples"), Samples)


def reads_as(dataset: Any, kind: Any) -> bool:
    """Whether it is of this class, or of a subclass that reads its items in the same way."""
    return getattr(type(dataset), "__getitem__", None) is kind.__getitem__


def held_by(
    holder: Any, is_wanted: Callable[[Any], bool], depth: int = _DEEPEST_WRAPPING
) -> Iterator[Any]:
    """The wanted ones among the holder, its attributes and theirs."""
    if is_wanted(holder):
        yield holder
    elif isinstance(holder, list | tuple | dict):
        if depth and len(holder) <= _MOST_ITEMS_SEARCHED:
            for value in holder.values() if isinstance(holder, dict) else holder:
                yield from held_by(value, is_wanted, depth - 1)
    elif depth and (hasattr(holder, "__getitem__") or hasattr(holder, "__iter__")):
        for value in getattr(holder, "__dict__", {}).values():
            yield from held_by(
                value, is_wanted, depth - (not isinstance(value, list | tuple | dict))
            )
