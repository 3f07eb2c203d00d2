"""A data set's epoch, and how often each row has been drawn in it without a `ClipLoader`.

They lie in shared memory, so that a DataLoader's workers see them however long they live. A rank
that has inherited them takes a copy before it sets the epoch or starts workers of its own.
"""

from __future__ import annotations

import contextlib
import math
import os
import time
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch.utils.data import get_worker_info

from avdec._base.core import native
from avdec.data._draws import Draw, Variant
from avdec.data._order import running_ranks

_STATE_VERSION = 1
_EPOCH, _TIMES_SET, _DRAWS, _NEXT_TURN, _TURN, _WORKERS_TO_LOAD = _HEADER = range(6)

_alive: weakref.WeakSet[DrawCounts] = weakref.WeakSet()


class DrawCounts:
    def __init__(self, num_rows: int, epoch: int = 0, times_set: int = 0) -> None:
        self._world_size = 1
        self._owner = os.getpid()
        self._num_rows = num_rows
        self._share(
            torch.zeros(len(_HEADER) + math.ceil(num_rows / 4), dtype=torch.int64, device="cpu")
        )
        self._header[[_EPOCH, _TIMES_SET]] = epoch, times_set

    def _share(self, memory: torch.Tensor) -> None:
        """One tensor, since each takes a descriptor. After the header, a row has two bytes."""
        self._memory = memory.share_memory_()  # type: ignore[no-untyped-call]
        self._header, rest = np.split(memory.numpy(), [len(_HEADER)])
        self._counts = rest.view(np.uint16)[: self._num_rows]
        # In a worker whose state is saved: the counts without what other workers have drawn ahead.
        self._known: tuple[int, Any] | None = None
        _alive.add(self)

    def __getstate__(self) -> tuple[Any, ...]:
        self.prepare_for_workers()
        return self._world_size, self._owner, self._num_rows, self._memory

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._world_size, self._owner, self._num_rows, memory = state
        self._share(memory)

    def prepare_for_workers(self) -> None:
        if get_worker_info() is None:
            self._world_size = running_ranks().count
            self._make_own()

    def _make_own(self) -> None:
        if self._owner != os.getpid():
            self._owner = os.getpid()
            # Not torch's copy, whose threads may not have survived a fork.
            self._share(torch.from_numpy(self._memory.numpy().copy()))

    @property
    def setting(self) -> tuple[int, int]:
        """How often the epoch has been set, and to what."""
        return int(self._header[_TIMES_SET]), int(self._header[_EPOCH])

    def set_epoch(self, epoch: int) -> None:
        self._make_own()
        self._restart(epoch, self.setting[0] + 1)

    def _restart(self, epoch: int, times_set: int) -> None:
        self._counts[:] = 0
        self._header[[_EPOCH, _TIMES_SET, _DRAWS]] = epoch, times_set, 0

    def next_draw(self, row: int) -> Draw:
        times_set, epoch = self.setting
        occurrence = native.count_up(self._counts, row)
        draws = native.count_up(self._header, _DRAWS)
        if self._known and self._known[0] == times_set:
            self._known[1][row : row + 1] = self._counts[row : row + 1]
        # A rank counts only its own draws, so a row that it has not seen may be in a later pass.
        world_size = self._world_size if get_worker_info() else running_ranks().count
        rows_in_a_pass = math.ceil(len(self._counts) / world_size)
        lap = 0 if times_set or world_size == 1 else draws // rows_in_a_pass
        return Draw(epoch, Variant(occurrence, lap))

    def state_dict(self) -> dict[str, Any]:
        times_set, epoch = self.setting
        counts = self._counts
        if get_worker_info() is not None:
            if self._known is None or self._known[0] != times_set:
                self._known = times_set, counts.copy()
            counts = self._known[1]
        return {
            "version": _STATE_VERSION,
            "epoch": epoch,
            "is_epoch_set": times_set > 0,
            "draw_counts": counts.astype("<u2").tobytes(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if state.get("version") != _STATE_VERSION:
            raise ValueError(
                f"this avdec cannot load a dataset's state of version {state.get('version')}; the "
                "state must come from the dataset's state_dict() of this or an earlier release"
            )
        counts = np.frombuffer(state["draw_counts"], "<u2")
        if len(counts) != len(self._counts):
            raise ValueError(
                f"the state was saved with {len(counts)} rows, "
                f"but this dataset has {len(self._counts)}"
            )
        if (worker := get_worker_info()) is None:
            self._make_own()
        # Each worker loads what it knew. The first replaces the counts, and the others add to them.
        with self._in_turn():
            times_set, epoch = self.setting
            if epoch > state["epoch"] and not self._header[_DRAWS]:
                return  # the run has gone on to its next epoch
            if worker is None or not self._header[_WORKERS_TO_LOAD]:
                self._restart(state["epoch"], times_set + 1 if state["is_epoch_set"] else 0)
                self._header[_WORKERS_TO_LOAD] = worker.num_workers if worker else 1
            self._header[_WORKERS_TO_LOAD] -= 1
            np.maximum(self._counts, counts, out=self._counts)
            self._header[_DRAWS] = self._counts.sum()
            self._known = None

    @contextlib.contextmanager
    def _in_turn(self) -> Iterator[None]:
        turn = native.count_up(self._header, _NEXT_TURN)
        while self._header[_TURN] != turn:
            time.sleep(0.001)
        try:
            yield
        finally:
            native.count_up(self._header, _TURN)


def _before_fork() -> None:
    for counts in list(_alive):
        counts.prepare_for_workers()


os.register_at_fork(before=_before_fork)
