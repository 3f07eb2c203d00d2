"""A loader's passes: its settings, its ranks and its progress, put together."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Callable, Generator, Iterator, Sized
from typing import Any

import numpy as np
from torch.utils.data._utils.pin_memory import pin_memory

from avdec._base.machine import cores_for_each_rank
from avdec._base.output_memory import steady_reuse
from avdec._base.text import counted
from avdec.data._accelerate import Host
from avdec.data._given_sampler import GivenSampler
from avdec.data._length_batches import share_of
from avdec.data._order import Dealing, Ranks, running_ranks
from avdec.data._parts import Parts
from avdec.data._prefetch import read_ahead
from avdec.data._progress import Progress
from avdec.data._remote_items import RemoteItems
from avdec.data._schedule import Schedule
from avdec.data._tasks import Tasks


@dataclasses.dataclass
class Passes:
    """The fields are `ClipLoader`'s arguments, checked."""

    dataset: Any
    batch_size: int  # 0 with a batch sampler or `batch_seconds`
    batch_seconds: float | None
    shuffle: bool
    sampler: GivenSampler | None
    collate_fn: Callable[[list[Any]], Any]
    drop_last: bool
    threads: int
    prefetch: int
    is_pinned: bool
    rank: int | None
    world_size: int | None
    given_seed: int | None
    host: Host | None = None  # once Accelerate has prepared the loader

    def __post_init__(self) -> None:
        self.parts = self._current_parts()
        self._progress = Progress(self.sampler)
        _warn_of_other_classes(self.parts)

    def _current_parts(self) -> Parts:
        parts = Parts(self.dataset, is_by_length=bool(self.batch_seconds))
        if self.batch_seconds:
            _refuse_too_long(parts, self.batch_seconds)
        return parts

    @property
    def seed(self) -> int:
        if self.given_seed is not None:
            return self.given_seed
        return self.parts.samples[0].seed if self.parts.samples else 0

    @property
    def progress(self) -> Progress:
        self._progress.follow(self.parts.samples)
        return self._progress

    def ranks(self) -> Ranks:
        """Those that share the order. A trainer may start them after it has made the loader."""
        is_asked_for = self.world_size is not None or self.host is not None
        if self.sampler and (self.sampler.rank is not None or not is_asked_for):
            if (
                self.batch_seconds
                and running_ranks().count > 1
                and isinstance(self.sampler.sampler, Sized)
            ):
                raise ValueError(
                    "with batch_seconds, ranks that each have their own sampler would get "
                    "different numbers of batches and wait for each other. Leave out the sampler, "
                    "or give every rank the same sampler and pass world_size. Under Lightning, "
                    "also set use_distributed_sampler=False"
                )
            return Ranks()
        running = self.host.ranks if self.host else running_ranks()
        count = self.world_size or running.count
        if self.rank is None and count > 1 and running.count == 1:
            raise ValueError("world_size needs a rank, unless torch.distributed is running")
        own = self.rank if self.rank is not None else running.own if count > 1 else 0
        if own >= count or (self.shuffle and not self.host and count > len(self.parts)):
            raise ValueError(
                f"rank {own} of {count} cannot share {len(self.parts)} rows: rank must be less "
                "than world_size, and with shuffle there must be at least one row for each rank"
            )
        return Ranks(own, count)

    def _sampler_rank(self) -> int:
        """Whose the sampler is, where each rank has its own."""
        if self.sampler is None or self.ranks().count > 1:
            return 0
        known = self.sampler.rank, self.rank, running_ranks().own
        return next(rank for rank in known if rank is not None)

    def schedule(self, rank_count: int) -> Schedule:
        if isinstance(self.dataset, Sized) and len(self.dataset) != len(self.parts):
            self.parts = self._current_parts()
        has_buckets = self.parts.bucket_numbers is not None
        is_evaluation = not (self.shuffle or self.sampler)
        host = self.host if rank_count > 1 else None
        can_fill = bool(host and host.evens_batches) and not self.batch_seconds
        dealing = Dealing(
            self.batch_size // (rank_count if host and host.splits_batches else 1),
            rank_count,
            self.drop_last,
            is_evaluation,
            has_buckets,
            fills_batches=can_fill and (is_evaluation or not has_buckets),
            batch_seconds=self.batch_seconds,
        )
        return Schedule(self.parts, dealing, self.sampler, self.shuffle, self.seed)

    def step_count(self) -> int:
        return self.schedule(self.ranks().count).step_count()

    def coming_batches(self) -> Iterator[list[Any]]:
        """This rank's indices in the next pass."""
        rank, rank_count = self.ranks()
        return (step[rank] for step in self.schedule(rank_count).steps(self.progress.coming()))

    def state_dict(self) -> dict[str, Any]:
        return self.progress.state_dict(self._run(), self._sampler_rank())

    def load_state_dict(self, state: Any) -> None:
        self.progress.load_state_dict(state, self._run(), self._sampler_rank())

    def _run(self) -> dict[str, Any]:
        order = {"num_rows": len(self.parts), "seed": self.seed, "shuffle": self.shuffle}
        return order | {"checksum": self.parts.checksum()}

    def batches(self, skipped_count: int = 0) -> Generator[Any, None, None]:
        """One pass. Nothing is settled before its first batch is asked for."""
        self.parts = self._current_parts()  # a curriculum may have changed a Subset's indices
        (rank, rank_count), host = self.ranks(), self.host
        if host and self.sampler and rank_count > 1:
            host.synchronize(self.sampler.generators())
        schedule = self.schedule(rank_count)
        place = self.progress.begin_pass(sets_sampler=bool(host))
        turns = schedule.turns(place, rank, skipped_count)
        threads = self.threads or cores_for_each_rank()
        own_rank = self.sampler and self.sampler.may_repeat_other_ranks_rows
        tasks = Tasks(
            schedule,
            place,
            self._sampler_rank() if own_rank else 0,
            self.is_pinned,
            self.collate_fn,
        )
        with_urls = {samples for samples in self.parts.samples if samples.rows.has_urls()}
        remote = RemoteItems(with_urls, threads, tasks.items_of) if with_urls else None
        results = read_ahead(
            remote.ahead_of(turns) if remote else turns,
            functools.partial(tasks.of, remote=remote),
            threads=threads,
            batches_ahead=self.prefetch,
            end_waits=remote.stop if remote else None,
        )
        with steady_reuse(), contextlib.closing(results), host or contextlib.nullcontext():
            for turn, items, is_last in results:
                # In a list, so that only the caller refers to the batch while it has it.
                finished = [self.collate_fn(items)]
                del items
                if self.is_pinned:
                    finished = [pin_memory(finished.pop())]  # type: ignore[no-untyped-call]
                if host:
                    finished = [host.handed_over(finished.pop(), turn.step, is_last)]
                place.rows_done, place.sampler_checksum = turn.rows_done, turn.sampler_checksum
                yield finished.pop()
        self.progress.end_pass(place, sets_sampler=bool(host))


def _refuse_too_long(parts: Parts, batch_seconds: float) -> None:
    """To cut such a sound would falsify its transcript, and to leave it out would go unnoticed."""
    durations = parts.durations_at(slice(None), has_slack=False)
    if not (count := int((durations > share_of(batch_seconds, 1)).sum())):
        return
    longest = int(np.nanargmax(durations))
    part, inner = parts.locate(longest)
    name = part.samples[0].rows.location(inner).name if part.is_plain else f"item {longest}"
    raise ValueError(
        f"batch_seconds={batch_seconds:g} is too short for {counted(count, 'row')}, such as {name} "
        f"of {durations[longest]:g} s. Increase batch_seconds, give the dataset seconds=, "
        "or use dataset.durations() to make a Subset without those rows"
    )


def _warn_of_other_classes(parts: Parts) -> None:
    labels = (each.samples[0].rows.labels for each in parts.parts if each.is_plain)
    all_names = sorted((list(each.classes) for each in labels if each), key=len)
    if any(names != all_names[-1][: len(names)] for names in all_names):
        warnings.warn(
            "these datasets give the same label to different classes; to number the classes "
            "consistently, add the catalogs together, or give each Catalog the same classes=",
            stacklevel=6,
        )
