"""A loader's `sampler` and `batch_sampler`, for the trainers and scripts that look at them.

Lightning divides the rows among the ranks unless it finds a `DistributedSampler`, calls `set_epoch`
on whichever sampler it finds, and makes a batch sampler anew from its class, and a loader from its
arguments.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from torch.utils.data import BatchSampler, DistributedSampler, SequentialSampler

from avdec.data._passes import Passes

_Init = TypeVar("_Init", bound=Callable[..., None])


def remade_by_lightning(init: _Init) -> _Init:
    """It passes a batch sampler and `batch_size=1`, beside any batch size given by place."""

    @functools.wraps(init)
    def __init__(loader: Any, *arguments: Any, **keywords: Any) -> None:
        if keywords.get("batch_sampler") is not None and "batch_size" in keywords:
            arguments = arguments[:1]
            if type(keywords["batch_sampler"]).__name__ == "_IndexBatchSamplerWrapper":
                keywords.pop("batch_seconds", None)  # To predict, it wraps the finished batches.
        init(loader, *arguments, **keywords)

    return cast(_Init, __init__)


class OwnSampler(DistributedSampler[int]):
    """This rank's indices in the loader's next pass."""

    def __init__(self, passes: Passes) -> None:
        self.passes = passes
        self.dataset, self.shuffle, self.drop_last = (
            passes.dataset,
            passes.shuffle,
            passes.drop_last,
        )

    @property
    def rank(self) -> int:  # type: ignore[override]
        return self.passes.ranks().own

    @property
    def num_replicas(self) -> int:  # type: ignore[override]
        return self.passes.ranks().count

    @property
    def epoch(self) -> int:  # type: ignore[override]
        return self.passes.progress.coming().epoch

    def set_epoch(self, epoch: int) -> None:
        self.passes.progress.set_epoch(epoch)

    def __iter__(self) -> Iterator[int]:
        return itertools.chain.from_iterable(self.passes.coming_batches())

    def __len__(self) -> int:
        return sum(map(len, self.passes.coming_batches()))


class UnusedSampler(SequentialSampler):
    """What a DataLoader has beside a batch sampler of the user's."""

    def __init__(self, passes: Passes) -> None:
        super().__init__(passes.dataset)
        self.passes = passes

    def set_epoch(self, epoch: int) -> None:
        self.passes.progress.set_epoch(epoch)


class OwnBatchSampler(BatchSampler):
    def __iter__(self) -> Iterator[list[int]]:
        if isinstance(self.sampler, OwnSampler):
            return self.sampler.passes.coming_batches()
        return super().__iter__()

    def __len__(self) -> int:
        if isinstance(self.sampler, OwnSampler):
            return self.sampler.passes.step_count()
        return super().__len__()
