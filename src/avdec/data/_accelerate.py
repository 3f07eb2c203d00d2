"""Lets Accelerate treat a `ClipLoader` as it does torch's DataLoader.

Accelerate has no hook for a loader of another kind. Its `prepare` and `skip_first_batches` read a
loader's attributes and build a plain DataLoader of them, which would lose the threads, the draws
and the place. So a `ClipLoader` looks at who is asking, and gives those two functions answers of
their own. It tells `prepare` that it is prepared already, and does the rest itself with a `Host`.
It gives `skip_first_batches` parts that make a DataLoader pass on the batches of one of its passes.
"""

from __future__ import annotations

import contextlib
import functools
import operator
import sys
from collections.abc import Callable, Generator, Iterator
from types import FrameType
from typing import Any, TypeAlias

import torch
from torch.utils.data import DataLoader

from avdec.data._order import Padding, Ranks, Step

# Gives a pass without so many of its first batches.
_Batches: TypeAlias = Callable[[int], Generator[Any, None, None]]

WATCHED_NAMES = frozenset(
    {"_is_accelerate_prepared", "dataset", "batch_sampler", "collate_fn", "num_workers"}
)


def is_running() -> bool:
    state = sys.modules.get("accelerate.state")
    return state is not None and bool(state.is_initialized())


def asking_frame(frame: FrameType | None) -> FrameType | None:
    """That of the function of Accelerate's that reads an attribute from `frame`, if it is one."""
    if frame and frame.f_code.co_name == "<dictcomp>":
        frame = frame.f_back
    is_accelerate = frame and frame.f_globals.get("__name__", "").startswith("accelerate.")
    return frame if is_accelerate else None


class Host:
    """The duties of a prepared loader. An empty one that Accelerate prepares shows them."""

    def __init__(self, accelerator: Any, batch_size: int, device_placement: bool | None) -> None:
        if accelerator.split_batches and not batch_size:
            raise ValueError("Accelerate's split_batches needs a loader with a batch_size")
        empty: DataLoader[Any] = DataLoader([], batch_size or 1)  # type: ignore[arg-type]
        self._prepared = accelerator.prepare_data_loader(empty, device_placement)
        dealer = self._prepared.batch_sampler
        dealer = dealer if hasattr(dealer, "num_processes") else accelerator
        self.ranks = Ranks(dealer.process_index, dealer.num_processes)
        self.splits_batches = bool(accelerator.split_batches)
        self.evens_batches = bool(accelerator.even_batches)
        self._device = getattr(self._prepared, "device", accelerator.device)
        self._is_non_blocking = bool(accelerator.non_blocking)
        self.total_batch_size = batch_size * (1 if self.splits_batches else self.ranks.count)

    def synchronize(self, generators: list[torch.Generator]) -> None:
        from accelerate.utils import synchronize_rng_states

        for generator in generators:
            synchronize_rng_states(["generator"], generator)

    def __enter__(self) -> None:
        self._prepared.begin()

    def __exit__(self, *exception: object) -> None:
        self._prepared.end()

    def handed_over(self, batch: Any, step: Step, is_last: bool) -> Any:
        """`accumulate` syncs at the last batch, and `gather_for_metrics` cuts off its padding."""
        from accelerate.utils import send_to_device

        if is_last:
            is_real = [not isinstance(index, Padding) for batch in step for index in batch]
            can_be_cut = not any(is_real[sum(is_real) :])
            self._prepared.end_of_dataloader = True
            self._prepared.remainder = sum(is_real) % len(is_real) if can_be_cut else 0
        if self._device is None:
            return batch
        return send_to_device(batch, self._device, non_blocking=self._is_non_blocking)


def parts_for_skipping(batches: _Batches, length: Callable[[], int]) -> dict[str, Any]:
    """For a DataLoader whose every batch has one item, which is a whole batch of ours."""
    return {
        "batch_sampler": _Tickets(batches, length),
        "dataset": _Redeemer(),
        "collate_fn": operator.itemgetter(0),
        "num_workers": 0,
    }


class _Tickets:
    """The first ticket that is redeemed begins the pass, at its own batch."""

    def __init__(self, batches: _Batches, length: Callable[[], int]) -> None:
        self._batches = batches
        self._length = length

    def __len__(self) -> int:
        return self._length()

    def __iter__(self) -> Iterator[list[Callable[[], Any]]]:
        begun: list[Generator[Any, None, None]] = []

        def redeem(number: int) -> Any:
            if not begun:
                begun.append(self._batches(number))
            return next(begun[0])

        for number in range(len(self)):
            yield [functools.partial(redeem, number)]
        with contextlib.suppress(StopIteration):
            redeem(len(self))  # which ends the pass


class _Redeemer:
    def __getitem__(self, ticket: Callable[[], Any]) -> Any:
        return ticket()
