"""A row's sample in an epoch, or another row's in the place of a bad file."""

from __future__ import annotations

import enum
import logging
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from avdec import AVDecError, InvalidMediaError
from avdec._base.text import printable
from avdec._catalog.rows import Rows
from avdec.data import _rows
from avdec.data._recipe import Recipe, Room, Sample

_MOST_FAILURES_IN_A_ROW = 50

LOG = logging.getLogger("avdec.data")


class Draw(enum.IntEnum):
    """Each has random numbers of its own."""

    SAMPLE = 1
    STAND_INS = 2
    ORDER = 3


class Samples:
    """What a data set and its loaders share. Any number of threads may read at once."""

    def __init__(
        self,
        rows: Rows,
        recipe: Recipe,
        seed: int,
        replaces_bad: bool,
        decoder_options: dict[str, Any],
    ) -> None:
        self.rows = rows
        self.seed = seed
        self.times_epoch_was_set = 0
        self._recipe = recipe
        self._replaces_bad = replaces_bad
        self._decoder_options = decoder_options
        # In shared memory, which a DataLoader's workers see too, however long they live.
        self._epoch = _shared_zeros(1, torch.int64)
        self._is_logged = _shared_zeros(len(rows), torch.bool)
        self._epoch_owner = os.getpid()
        self._logged_paths: dict[str, object] = {}

    @property
    def epoch(self) -> int:
        return int(self._epoch.item())

    @epoch.setter
    def epoch(self, epoch: int) -> None:
        if self._epoch_owner != os.getpid():  # another rank, which keeps its own pace
            self._epoch, self._epoch_owner = _shared_zeros(1, torch.int64), os.getpid()
        self._epoch[0] = epoch
        self.times_epoch_was_set += 1

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(state["rows"], _rows.Rows):
            self.rows = state["rows"].migrated()
        for tensor in self._epoch, self._is_logged:
            tensor.share_memory_()  # type: ignore[no-untyped-call]

    def random(self, draw: Draw, epoch: int, row: int = 0) -> np.random.Generator:
        return np.random.default_rng([draw, epoch, row, self.seed])

    def read(self, row: int, epoch: int, room: Room) -> Sample:
        failures = 0
        for candidate in self._row_and_stand_ins(row, epoch):
            try:
                return self._read_row(candidate, epoch, room)
            except (AVDecError, OSError) as error:
                if not self._replaces_bad:
                    raise
                failures, last_cause = failures + 1, str(error)
                self._log_once(candidate, last_cause)
        summary = (
            f"none of the {failures} videos can be read"
            if failures == len(self.rows)
            else f"{failures} videos in a row could not be read"
        )
        raise InvalidMediaError(f"{summary}; the last: {last_cause}")

    def _row_and_stand_ins(self, row: int, epoch: int) -> Iterator[int]:
        yield row
        others = len(self.rows) - 1
        count = min(others, _MOST_FAILURES_IN_A_ROW - 1)
        for other in self.random(Draw.STAND_INS, epoch, row).choice(others, count, replace=False):
            yield int(other + (other >= row))

    def _read_row(self, number: int, epoch: int, room: Room) -> Sample:
        row = self.rows[number]
        with row.location.open(is_read_once=True, **self._decoder_options) as decoder:
            random = self.random(Draw.SAMPLE, epoch, number)
            sample = self._recipe.decode(decoder, row, random, room)
        sample |= {"path": row.location.path, "index": number}
        if row.label is not None:
            is_vector = isinstance(row.label, np.ndarray)
            sample["label"] = torch.from_numpy(row.label) if is_vector else row.label
        if row.columns:
            sample["columns"] = row.columns
        return sample

    def _log_once(self, row: int, cause: str) -> None:
        path, claim = self.rows.location(row).path, object()
        if self._logged_paths.setdefault(path, claim) is claim and not self._is_logged[row]:
            self._is_logged[row] = True
            LOG.warning("another video takes the place of a bad one: %s", printable(cause))


def _shared_zeros(count: int, dtype: torch.dtype) -> torch.Tensor:
    zeros = torch.zeros(count, dtype=dtype, device="cpu")
    zeros.share_memory_()  # type: ignore[no-untyped-call]
    return zeros
