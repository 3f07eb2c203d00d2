"""A sampler or batch sampler of the user's, read so that a pass can be repeated."""

from __future__ import annotations

import contextlib
import itertools
import operator
import random
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DistributedSampler, WeightedRandomSampler

from avdec.data._draws import Draw, Purpose
from avdec.data._parts import held_by

_BLOCK_LENGTH = 1 << 15  # indices that are read at once, since a sampler may be endless
_LIBRARIES_OF_USUAL_SAMPLERS = "torch", "torchdata", "accelerate"


class GivenSampler:
    def __init__(self, sampler: Iterable[Any], gives_batches: bool) -> None:
        self.sampler = sampler
        self.gives_batches = gives_batches
        self._chain: list[Any] = [sampler]  # and the samplers that it wraps
        while (inner := getattr(self._chain[-1], "sampler", None)) is not None:
            if any(inner is known for known in self._chain):
                break
            self._chain.append(inner)
        self._seen_epoch = 0
        self._loaded_seed: int | None = None

    def _number(self, name: str) -> int | None:
        values = (getattr(sampler, name, None) for sampler in self._chain)
        return next((int(value) for value in values if isinstance(value, int | np.integer)), None)

    @property
    def epoch(self) -> int | None:
        return self._number("epoch")

    @property
    def rank(self) -> int | None:
        """If it gives only that rank's share."""
        return self._number("rank")

    @property
    def may_repeat_other_ranks_rows(self) -> bool:
        return type(self._chain[-1]) is not DistributedSampler

    def newly_set_epoch(self) -> int | None:
        seen, self._seen_epoch = self._seen_epoch, self.epoch or 0
        return None if seen == self._seen_epoch else self._seen_epoch

    def set_epoch(self, epoch: int) -> None:
        for sampler in self._chain:
            if hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
        self.newly_set_epoch()

    def generators(self) -> list[torch.Generator]:
        return list(held_by(self.sampler, lambda value: isinstance(value, torch.Generator)))

    def _torch_seed(self) -> int:
        return torch.initial_seed() if self._loaded_seed is None else self._loaded_seed

    def state(self) -> dict[str, Any]:
        """What decides the next pass, as plain values."""
        generators = self.generators()
        return {
            "epoch": self.epoch,
            "torch_seed": self._torch_seed(),
            "generator_seeds": [each.initial_seed() for each in generators],
            "generators": [each.get_state().numpy().tobytes().hex() for each in generators],
        }

    def restore(self, state: Mapping[str, Any], is_of_this_rank: bool) -> None:
        generators = self.generators()
        seeds = [each.initial_seed() for each in generators]
        if len(seeds) != len(state["generators"]):
            raise ValueError("the state was saved with a different kind of sampler")
        if not is_of_this_rank and seeds != state["generator_seeds"]:
            raise ValueError(
                "the state was saved on another rank, whose sampler has a differently seeded "
                "generator; save and load a separate state on each rank"
            )
        for generator, text in zip(generators, state["generators"], strict=True):
            generator.set_state(torch.frombuffer(bytearray.fromhex(text), dtype=torch.uint8))
        if is_of_this_rank:
            self._loaded_seed = state["torch_seed"]
        if state["epoch"] is not None:
            self.set_epoch(state["epoch"])

    def listed_indices(self) -> NDArray[np.int64] | None:
        """All that it can give, if it keeps a list of them or of their weights."""
        sampler = self._chain[-1]
        if isinstance(sampler, WeightedRandomSampler):
            return np.flatnonzero(sampler.weights.numpy(force=True))
        indices = getattr(sampler, "indices", sampler)
        if not isinstance(indices, list | tuple | range | np.ndarray | torch.Tensor):
            return None
        with contextlib.suppress(TypeError, ValueError):  # keys of other kinds
            are_batches = self.gives_batches and len(self._chain) == 1
            return np.unique(
                np.asarray(list(itertools.chain(*indices)) if are_batches else indices, np.int64)
            )
        return None

    def covers(self, dataset: Any) -> bool:
        """Whether it is one of the usual samplers, which may give any index of this data set."""
        sampler = self._chain[-1]
        source = getattr(sampler, "data_source", getattr(sampler, "dataset", None))
        library = type(sampler).__module__.partition(".")[0]
        return source is dataset and library in _LIBRARIES_OF_USUAL_SAMPLERS

    def rows_checksum(self) -> int | None:
        indices = self.listed_indices()
        return None if indices is None else zlib.crc32(indices.astype("<i8").tobytes())

    def blocks(self, draw: Draw, seed: int, is_shared: bool) -> Iterator[list[Any]]:
        """One pass's indices, or batches of them.

        A sampler that takes from the global random generators finds them seeded for this pass, so
        its order does not depend on what else has used them. Unless the ranks share one order, that
        seed follows from torch's, which the user may have made differ between them.
        """
        sequence = draw.seeds(Purpose.SAMPLER, seed, 0 if is_shared else self._torch_seed())
        items = self._items()
        while True:
            was_seen = self._seen_epoch == (self.epoch or 0)
            with _seeded_globals(int(sequence.spawn(1)[0].generate_state(1)[0])):
                block = list(
                    itertools.islice(items, _BLOCK_LENGTH // (8 if self.gives_batches else 1))
                )
            if was_seen:
                self.newly_set_epoch()  # some samplers count their passes themselves
            if not block:
                return
            yield block

    def _items(self) -> Iterator[Any]:
        yield from map(_plain, self.sampler) if self.gives_batches else map(_key, self.sampler)


def _key(index: Any) -> Any:
    """NumPy's and torch's integers as Python's."""
    return (
        index
        if isinstance(index, int) or not hasattr(index, "__index__")
        else operator.index(index)
    )


def _plain(indices: Iterable[Any]) -> list[Any]:
    return list(map(_key, indices))


@contextlib.contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    python_state, numpy_state, torch_state = (
        random.getstate(),
        np.random.get_state(),
        torch.get_rng_state(),
    )
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        torch.set_rng_state(torch_state)
