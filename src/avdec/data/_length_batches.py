"""Batches sounds of like lengths, up to so many seconds with their padding.

The lengths fall into narrow buckets. From the longest bucket down, each batch takes as many rows as
fit at the greatest length in the bucket that it begins in. So the sizes of the batches do not
depend on the order of the rows, and every epoch has equally many.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A loader's stored state counts its rows by these buckets.
_BUCKETS_IN_A_DOUBLING = 8
_SHORTEST_SECONDS, _DOUBLINGS = 2.0**-3, 14
LENGTH_BUCKET_COUNT = _BUCKETS_IN_A_DOUBLING * _DOUBLINGS

_ROUNDING = 1e-9  # so that 0.3 s holds three sounds of 0.1 s


def bucket_of_length(seconds: Any) -> NDArray[np.uint8]:
    """Without a logarithm, whose last bit could differ between the machines of two ranks."""
    fractions, exponents = np.frexp(np.maximum(seconds / _SHORTEST_SECONDS, 1))
    numbers = (exponents - 2 + 2 * fractions) * _BUCKETS_IN_A_DOUBLING
    buckets: NDArray[np.uint8] = np.minimum(numbers, LENGTH_BUCKET_COUNT - 1).astype(np.uint8)
    return buckets


def share_of(batch_seconds: float, batch_size: int) -> float:
    """The seconds that each sound of the batch may last."""
    return batch_seconds / batch_size * (1 + 2 * _ROUNDING)


class LengthBatches:
    def __init__(
        self, indices: NDArray[np.intp], seconds: NDArray[np.float64], batch_seconds: float
    ) -> None:
        """`seconds` has the length of each of the `indices`, and none is over `batch_seconds`."""
        self._indices = indices
        self._buckets = bucket_of_length(seconds)
        self._counts = np.bincount(self._buckets, minlength=LENGTH_BUCKET_COUNT)
        longest = np.zeros(LENGTH_BUCKET_COUNT)
        np.maximum.at(longest, self._buckets, seconds)
        starts, place, end = [], 0, 0
        for bucket in np.flatnonzero(self._counts)[::-1]:
            size = max(math.floor(batch_seconds / longest[bucket] * (1 + _ROUNDING)), 1)
            size, end = min(size, len(indices)), end + int(self._counts[bucket])
            starts.append(np.arange(place, end, size))
            place += len(starts[-1]) * size
        self._edges = np.concatenate([*starts, [len(indices)]])

    def __len__(self) -> int:
        return len(self._edges) - 1

    def batches(self, random: np.random.Generator | None) -> Iterator[list[int]]:
        """In a random order, or the longest first.

        Each bucket gives its rows in the order of the indices. So a count for each bucket tells
        what has been given, whatever the ranks and `batch_seconds` were.
        """
        turns = np.arange(len(self)) if random is None else random.permutation(len(self))
        starts, sizes = self._edges[turns], np.diff(self._edges)[turns]
        ends = sizes.cumsum()
        places = np.arange(len(self._indices)) + np.repeat(starts - (ends - sizes), sizes)
        wanted = np.arange(LENGTH_BUCKET_COUNT, dtype=np.uint8).repeat(self._counts)[::-1][places]
        order = np.empty_like(self._indices)
        order[wanted.argsort(kind="stable")] = self._indices[self._buckets.argsort(kind="stable")]
        edges = itertools.pairwise(itertools.chain([0], ends.data))
        return (order[start:end].tolist() for start, end in edges)
