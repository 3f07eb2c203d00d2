"""ClipLoader. The examples read `videos/`, with two videos in each of `cats/` and `dogs/`."""

from __future__ import annotations

import contextlib
import math
import os
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Subset

from avdec._base.arguments import checked_integer
from avdec._base.machine import usable_cores
from avdec._base.options import MOST_THREADS
from avdec._base.output_memory import steady_reuse
from avdec.data._dataset import ClipDataset
from avdec.data._prefetch import read_batches
from avdec.data._recipe import Sample
from avdec.data._samples import Draw

_STATE_VERSION = 1


class ClipLoader:
    """Batches of a `ClipDataset`, decoded on threads of this process straight into their memory.

    A batch is the data set's dict with a leading axis. Its memory is used again only when nothing
    refers to it any more. Each pass that is read to its end moves on to the next epoch.

    Args:
        dataset: A `ClipDataset`, or a torch `Subset` of one.
        batch_size: Clips in a batch, on each rank.
        shuffle: Take the rows in an order that follows from the data set's seed and the epoch.
        drop_last: Leave out a last batch that is not full.
        threads: How many decode. With 0, the usable cores are shared among this machine's ranks.
        prefetch: How many batches are decoded ahead, or as many as keep every thread busy.
        pin_memory: Decode into page-locked memory, if there is a GPU.
        rank, world_size: By default `torch.distributed`'s. Ranks get different rows and equally
            many, so an epoch leaves out up to `world_size - 1`.

    Raises:
        TypeError, ValueError: An argument is wrong, or the videos of a batch differ in size.

    Example:
        >>> dataset = avdec.data.ClipDataset("videos", num=8, stride=2, width=112, height=112)
        >>> [batch["video"].shape for batch in avdec.data.ClipLoader(dataset, 3)]
        [torch.Size([3, 8, 3, 112, 112]), torch.Size([1, 8, 3, 112, 112])]
    """

    batch_sampler = None  # Lightning looks for one wherever there is a `sampler`

    def __init__(
        self,
        dataset: ClipDataset | Subset[Sample],
        batch_size: int,
        *,
        shuffle: bool = True,
        drop_last: bool = False,
        threads: int = 0,
        prefetch: int = 2,
        pin_memory: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        self.dataset = dataset
        self.batch_size = checked_integer("batch_size", batch_size, 1)
        self._clips, self._rows = _unwrapped(dataset)
        self._samples = self._clips._samples  # noqa: SLF001
        self._shuffle, self._drop_last = bool(shuffle), bool(drop_last)
        self._threads = checked_integer("threads", threads, 0, MOST_THREADS)
        self._prefetch = checked_integer("prefetch", prefetch, 0)
        self._is_pinned = bool(pin_memory) and torch.cuda.is_available()
        if pin_memory and not self._is_pinned:
            warnings.warn("pin_memory has no effect, because there is no GPU", stacklevel=2)
        self._rank = None if rank is None else checked_integer("rank", rank, 0)
        self._world_size = (
            None if world_size is None else checked_integer("world_size", world_size, 1)
        )
        if rank is not None and world_size is not None:
            self._place()

        self._epoch = 0
        self._epoch_setting: int | None = None  # the data set's that `_epoch` follows from
        self._rows_done = 0  # of this epoch's order, by all ranks together
        self._is_resuming = False

    @property
    def sampler(self) -> ClipLoader:
        """The loader itself: Lightning and DDP scripts call `loader.sampler.set_epoch`.

        Example:
            >>> loader = avdec.data.ClipLoader(avdec.data.ClipDataset("videos", num=8), 2)
            >>> loader.sampler.set_epoch(3)
        """
        return self

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass, and the data set's. A loaded place in it is kept.

        Args:
            epoch: From 0 on.

        Example:
            >>> loader = avdec.data.ClipLoader(avdec.data.ClipDataset("videos", num=8), 2)
            >>> loader.set_epoch(3)
            >>> loader.state_dict()["epoch"]
            3
        """
        self._clips.set_epoch(epoch)

    def state_dict(self) -> dict[str, int]:
        """Tell how far the run has come. It is the same on every rank.

        Returns:
            A dict of plain numbers for `load_state_dict`.

        Example:
            >>> loader = avdec.data.ClipLoader(avdec.data.ClipDataset("videos", num=8), 2)
            >>> batch = next(iter(loader))
            >>> loader.state_dict()["rows_done"]
            2
        """
        self._follow_epoch()
        place = {"epoch": self._epoch, "rows_done": self._rows_done}
        return {"version": _STATE_VERSION, **place, **self._what_decides_the_order()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass go on at the batch after the last that was given out.

        The batch size and the number of ranks may have changed.

        Args:
            state: From `state_dict()`.

        Raises:
            ValueError: It is of a run with other rows, seed or `shuffle`, or of a newer avdec.

        Example:
            >>> loader = avdec.data.ClipLoader(avdec.data.ClipDataset("videos", num=8), 1)
            >>> batch = next(iter(loader))
            >>> loader.load_state_dict(loader.state_dict())
            >>> sum(1 for batch in loader)
            3
        """
        for name, value in {"version": _STATE_VERSION, **self._what_decides_the_order()}.items():
            if state.get(name) != value:
                raise ValueError(f"the state has {name}={state.get(name)}, and this loader {value}")
        rows_done = checked_integer("rows_done", state.get("rows_done"), 0, len(self._rows))
        self.set_epoch(state["epoch"])
        self._follow_epoch()
        self._rows_done, self._is_resuming = rows_done, True

    def __len__(self) -> int:
        return math.ceil(self._own_count(0) / self.batch_size)

    def __iter__(self) -> Iterator[Sample]:
        # A generator, so that nothing is settled before the first batch is asked for.
        rank, world_size = self._place()
        self._begin_pass()
        epoch, setting, rows_done = self._epoch, self._epoch_setting, self._rows_done
        rows = self._order(epoch)[rows_done + rank :: world_size][: self._own_count(rows_done)]
        threads = self._threads or _cores_for_each_rank()
        batches = read_batches(
            lambda row, room: self._samples.read(row, epoch, room),
            rows,
            self.batch_size,
            threads=threads,
            batches_ahead=self._prefetch and max(self._prefetch, threads // self.batch_size),
            is_pinned=self._is_pinned,
        )
        with steady_reuse(), contextlib.closing(batches):
            for batch in batches:
                self._rows_done = rows_done = rows_done + len(batch["index"]) * world_size
                yield batch
        if (self._epoch, self._epoch_setting) == (epoch, setting):
            self._epoch, self._rows_done = epoch + 1, 0

    def _begin_pass(self) -> None:
        was_set = self._follow_epoch()
        if not self._is_resuming:
            # A caller that knows the length may stop at the last batch.
            has_ended = self._rows_done > 0 and self._own_count(self._rows_done) == 0
            self._epoch += has_ended and not was_set
            self._rows_done = 0
        self._is_resuming = False

    def _follow_epoch(self) -> bool:
        """Returns whether the data set's epoch has been set since the last look."""
        if self._epoch_setting == self._samples.times_epoch_was_set:
            return False
        self._epoch_setting = self._samples.times_epoch_was_set
        if self._epoch != self._samples.epoch or not self._is_resuming:
            self._epoch, self._rows_done, self._is_resuming = self._samples.epoch, 0, False
        return True

    def _what_decides_the_order(self) -> dict[str, int]:
        return {"num_rows": len(self._rows), "seed": self._samples.seed, "shuffle": self._shuffle}

    def _order(self, epoch: int) -> Any:
        if not self._shuffle:
            return self._rows
        return self._samples.random(Draw.ORDER, epoch).permutation(self._rows)

    def _own_count(self, rows_done: int) -> int:
        """How many rows each rank has still to read."""
        count = (len(self._rows) - rows_done) // self._place()[1]
        return count - count % self.batch_size if self._drop_last else count

    def _place(self) -> tuple[int, int]:
        """Asked each time, because a trainer may start its process group after making a loader."""
        group = torch.distributed
        is_distributed = group.is_available() and group.is_initialized()
        rank, world_size = self._rank, self._world_size
        if world_size is None:
            world_size = group.get_world_size() if is_distributed else 1
        if rank is None:
            if world_size > 1 and not is_distributed:
                raise ValueError("world_size needs a rank, unless torch.distributed is running")
            rank = group.get_rank() if world_size > 1 else 0
        if not rank < world_size <= len(self._rows):
            raise ValueError(f"rank {rank} of {world_size} cannot share {len(self._rows)} rows")
        return rank, world_size


def _unwrapped(dataset: ClipDataset | Subset[Sample]) -> tuple[ClipDataset, NDArray[np.int64]]:
    if type(dataset) is Subset:
        clips, rows = _unwrapped(dataset.dataset)  # type: ignore[arg-type]
        return clips, rows[np.asarray(dataset.indices, np.int64)]
    if not isinstance(dataset, ClipDataset):
        raise TypeError(f"dataset must be a ClipDataset, not {type(dataset).__name__}")
    if type(dataset).__getitem__ is not ClipDataset.__getitem__:
        raise TypeError("ClipLoader would pass over this __getitem__; use torch's DataLoader")
    return dataset, np.arange(len(dataset))


def _cores_for_each_rank() -> int:
    return max(usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE") or 1), 1)
