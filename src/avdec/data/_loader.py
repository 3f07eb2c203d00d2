"""ClipLoader. The examples read `videos/`, with two videos in each of `cats/` and `dogs/`."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FrameType
from typing import Any

import torch
from torch.utils.data import BatchSampler, DataLoader, IterableDataset

from avdec._base.arguments import checked_integer, checked_positive
from avdec._base.machine import cores_for_each_rank
from avdec._base.options import MOST_THREADS
from avdec.data import _accelerate
from avdec.data._batch import collate
from avdec.data._given_sampler import GivenSampler
from avdec.data._own_samplers import OwnBatchSampler, OwnSampler, UnusedSampler, remade_by_lightning
from avdec.data._passes import Passes


class ClipLoader(DataLoader[Any]):
    """A `DataLoader` that decodes on threads of this process, directly into the batch's memory.

    A batch is a dict with the keys of the dataset's samples, in which each tensor has a leading
    batch axis. You can keep a batch, because its memory is reused only when nothing refers to it.
    Each pass over the loader is the next epoch, even if you left the previous pass early.

    Args:
        dataset: A `ClipDataset` or an `AudioDataset`; a subclass, `Subset`, `ConcatDataset` or
            wrapper of one; or any other dataset with `__getitem__`.
        batch_size: The number of samples in a batch, on each rank. Required unless you give
            `batch_seconds` or `batch_sampler`.
        batch_seconds: For an `AudioDataset`, instead of `batch_size`. Each batch then holds rows of
            similar lengths, and at most this many seconds of audio on each rank, padding included.
            Files whose length the source does not state are opened when you create the loader.
        shuffle: Whether to shuffle the rows anew in each epoch. True by default, unless there is a
            sampler. Give False to evaluate: the ranks together then get every row exactly once.
        sampler, batch_sampler: As in torch's `DataLoader`.
        collate_fn: A function that makes a batch from a list of samples. By default
            `avdec.data.collate`.
        drop_last: Leave out the last batch if it is not full. With buckets, this applies to the
            last batch of each bucket.
        threads: The number of decoding threads. With 0, the usable processor cores are divided
            among the ranks on this machine. The number has no effect on the samples.
        prefetch: The number of batches that are decoded ahead. Unless it is 0, the loader
            decodes further ahead where threads would otherwise be idle.
        pin_memory: Decode into page-locked memory. Without a GPU, this only gives a warning.
        rank, world_size: This process's rank, and the number of ranks that share the rows. By
            default, the loader asks `torch.distributed` at the start of each pass. The indices of a
            sampler are divided among the ranks only if you give `world_size`.
        seed: The seed of the order of the rows. By default the dataset's `seed`.

    Raises:
        TypeError, ValueError: An argument is invalid, the videos of a batch differ in size, or a
            row's audio is longer than `batch_seconds`.

    Example:
        >>> dataset = avdec.data.ClipDataset("videos", num=8, stride=2, width=112, height=112)
        >>> [batch["video"].shape for batch in avdec.data.ClipLoader(dataset, 3)]
        [torch.Size([3, 8, 3, 112, 112]), torch.Size([1, 8, 3, 112, 112])]
    """

    @remade_by_lightning
    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        *,
        batch_seconds: float | None = None,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Iterable[Any]] | None = None,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        drop_last: bool = False,
        threads: int = 0,
        prefetch: int = 2,
        pin_memory: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        seed: int | None = None,
    ) -> None:
        _check_dataset(dataset)
        _check_order(sampler, batch_sampler, batch_size, batch_seconds, shuffle, drop_last)
        if type(batch_sampler) is BatchSampler or type(batch_sampler) is OwnBatchSampler:
            # Its parts say the same, and Lightning would lose the batch size of the whole.
            sampler, batch_size = batch_sampler.sampler, batch_sampler.batch_size
            drop_last, batch_sampler = batch_sampler.drop_last, None
        order = sampler if batch_sampler is None else batch_sampler
        given = None if order is None else GivenSampler(order, batch_sampler is not None)
        if not (collate_fn is None or callable(collate_fn)):
            raise TypeError(f"collate_fn must be a function, not {type(collate_fn).__name__}")
        if pin_memory and not torch.cuda.is_available():
            warnings.warn("pin_memory has no effect, because there is no GPU", stacklevel=3)
        has_size = batch_sampler is None and batch_seconds is None
        passes = self._passes = Passes(
            dataset,
            checked_integer("batch_size", batch_size, 1) if has_size else 0,
            None if batch_seconds is None else checked_positive("batch_seconds", batch_seconds),
            given is None if shuffle is None else bool(shuffle),
            given,
            collate_fn or collate,
            bool(drop_last),
            checked_integer("threads", threads, 0, MOST_THREADS),
            checked_integer("prefetch", prefetch, 0),
            bool(pin_memory) and torch.cuda.is_available(),
            None if rank is None else checked_integer("rank", rank, 0),
            None if world_size is None else checked_integer("world_size", world_size, 1),
            None if seed is None else checked_integer("seed", seed, 0),
        )
        if rank is not None and world_size is not None:
            passes.ranks()
        self._has_been_iterated = self._has_told_whole_length = False

        own = OwnSampler(passes)
        if batch_sampler is None:
            batch_sampler = OwnBatchSampler(own, passes.batch_size or 1, passes.drop_last)
            sampler = own if sampler is None else sampler
        super().__init__(dataset, batch_sampler=batch_sampler, collate_fn=passes.collate_fn)  # type: ignore[arg-type]
        # Lightning makes a loader anew from the attributes that are named as its arguments.
        vars(self).update(
            batch_size=passes.batch_size or None,
            batch_seconds=batch_seconds,
            sampler=UnusedSampler(passes) if sampler is None else sampler,
            drop_last=passes.drop_last,
            threads=threads,
            num_workers=threads or cores_for_each_rank(),
            prefetch=prefetch,
            pin_memory=passes.is_pinned,
            rank=rank,
            world_size=world_size,
            seed=seed,
        )

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch of this loader's next pass, and of its sampler.

        If you have just loaded a state of this same epoch, the pass still resumes from that state.

        Args:
            epoch: The number of the epoch, counted from 0.

        Example:
            >>> loader = avdec.data.ClipLoader(avdec.data.ClipDataset("videos", num=8), 2)
            >>> loader.set_epoch(3)
            >>> loader.state_dict()["epoch"]
            3
        """
        self._passes.progress.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """Return the loader's epoch and its position in that epoch, for a checkpoint.

        The state of one rank can be loaded on every rank, unless each rank has a sampler with a
        differently seeded `torch.Generator`.

        Returns:
            A dict of plain Python values for `load_state_dict`.

        Example:
            >>> loader = avdec.data.ClipLoader(avdec.data.ClipDataset("videos", num=8), 2)
            >>> batch = next(iter(loader))
            >>> loader.state_dict()["rows_done"]
            2
        """
        return self._passes.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass begin with the batch that would have followed the saved state.

        If the loader has no sampler, the batch size and the number of ranks may differ from those
        of the saved run.

        Args:
            state: A result of `state_dict()`.

        Raises:
            ValueError: The state comes from a run with different rows, buckets, seed or `shuffle`,
                or from a newer version of avdec.

        Example:
            >>> loader = avdec.data.ClipLoader(avdec.data.ClipDataset("videos", num=8), 1)
            >>> batch = next(iter(loader))
            >>> loader.load_state_dict(loader.state_dict())
            >>> sum(1 for batch in loader)
            3
        """
        self._passes.load_state_dict(state)

    def __len__(self) -> int:
        passes = self._passes
        rank_count = passes.ranks().count
        is_to_be_prepared = not (passes.host or passes.world_size or self._has_been_iterated)
        if rank_count > 1 and is_to_be_prepared and _accelerate.is_running():
            # A schedule is made for this length, and Accelerate steps it once for each rank.
            rank_count, self._has_told_whole_length = 1, True
        return passes.schedule(rank_count).step_count()

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        if self._has_told_whole_length and not (self._passes.host or self._has_been_iterated):
            warnings.warn(
                "len(loader) counted the batches of all ranks, as Accelerate expects before "
                "prepare(), but the loader gives only this rank's batches; pass the loader to "
                "accelerator.prepare()",
                stacklevel=2,
            )
        self._has_been_iterated = True
        return self._passes.batches()

    def __getattribute__(self, name: str) -> Any:
        if name in _accelerate.WATCHED_NAMES:
            frame = _accelerate.asking_frame(sys._getframe().f_back)  # noqa: SLF001
            if frame and name in (answers := self._answers_for(frame, name)):
                return answers[name]
        return super().__getattribute__(name)

    def _answers_for(self, frame: FrameType, name: str) -> dict[str, Any]:
        """See `_accelerate`."""
        passes, asker = self._passes, frame.f_code.co_name
        if asker == "skip_first_batches":
            return _accelerate.parts_for_skipping(passes.batches, passes.step_count)
        if asker != "prepare_data_loader":
            return {}
        if name != "_is_accelerate_prepared":
            raise TypeError(
                "Accelerate's function prepare_data_loader() cannot take a ClipLoader; pass the "
                "loader to an Accelerator's prepare() instead"
            )
        accelerator = frame.f_locals["self"]
        passes.host = _accelerate.Host(
            accelerator, passes.batch_size, frame.f_locals.get("device_placement")
        )
        self.total_batch_size = passes.host.total_batch_size
        self.use_stateful_dataloader = accelerator.use_stateful_dataloader
        return {name: True}


def _check_dataset(dataset: Any) -> None:
    if isinstance(dataset, IterableDataset | str) or not hasattr(dataset, "__getitem__"):
        kind = type(dataset).__name__
        raise TypeError(f"dataset must be a ClipDataset or another map-style dataset, not {kind}")


def _check_order(
    sampler: Any, batches: Any, batch_size: Any, batch_seconds: Any, shuffle: Any, drop_last: bool
) -> None:
    if batches is not None:
        if batch_size not in (None, 1) or shuffle or sampler is not None or drop_last:
            raise ValueError("a batch_sampler excludes batch_size, shuffle, sampler and drop_last")
        if batch_seconds is not None and type(batches) is not OwnBatchSampler:
            raise ValueError("give one of batch_sampler and batch_seconds, not both")
    elif batch_size is None and batch_seconds is None:
        raise TypeError("ClipLoader needs a batch_size, batch_seconds or a batch_sampler")
    elif batch_size is not None and batch_seconds is not None:
        raise ValueError("give one of batch_size and batch_seconds, not both")
    if sampler is not None and shuffle:
        raise ValueError("give one of sampler and shuffle, not both")
