"""Turns each index of a batch into a function that a loader's thread calls for its item."""

from __future__ import annotations

import functools
import math
from typing import Any

from avdec.data._batch import Batch, Room, collate, new_memory
from avdec.data._draws import Draw, Variant, ask
from avdec.data._fetch_ahead import Fetched
from avdec.data._length_batches import share_of
from avdec.data._order import Filler
from avdec.data._parts import Part, reads_as
from avdec.data._prefetch import Task
from avdec.data._progress import Place
from avdec.data._remote_items import Item, RemoteItems
from avdec.data._row_dataset import RowDataset
from avdec.data._samples import BadFile
from avdec.data._schedule import Schedule, Turn
from avdec.data._stand_ins import StandIns


class Tasks:
    """Of one pass. `rank` tells its draws from those of ranks that may get the same rows."""

    def __init__(
        self, schedule: Schedule, place: Place, rank: int, is_pinned: bool, collate_fn: object
    ) -> None:
        self._schedule = schedule
        self._place = place
        self._rank = rank
        self._is_pinned = is_pinned
        self._stand_ins: StandIns | None = None
        # The parts whose items are their samples, with no code of the user's around them.
        plain = {
            part.number: part.samples[0]
            for part in schedule.parts.parts
            if part.is_plain and reads_as(part.dataset, RowDataset)
        }
        self._preparers = {number: samples.preparer() for number, samples in plain.items()}
        self._is_for_collate = collate_fn is collate and all(
            part.number in plain and not plain[part.number].has_transform
            for part in schedule.parts.parts
        )

    def of(self, turn: Turn, remote: RemoteItems | None) -> list[Task]:
        size, schedule = len(turn.indices), self._schedule
        if self._stand_ins is None:  # Only now has a sampler shown its indices.
            self._stand_ins = StandIns(schedule.parts, schedule.own_indices)
        batch = Batch(size, self._is_pinned)
        rooms = (functools.partial(batch.room, place) for place in range(size))
        batch_seconds = schedule.dealing.batch_seconds
        item = functools.partial(self._item, share_of(batch_seconds or math.inf, size))
        fetched = remote.take(turn) if remote else [None] * size
        return list(map(self._task, map(item, turn.indices, turn.occurrences, rooms, fetched)))

    def items_of(self, turn: Turn) -> list[Item]:
        """With the random numbers of their tasks, but with no place in a batch."""
        return list(map(functools.partial(self._item, math.inf), turn.indices, turn.occurrences))

    def _item(
        self,
        most_seconds: float,
        index: Any,
        occurrence: int,
        room: Room = new_memory,
        fetched: Fetched | None = None,
    ) -> Item:
        part, inner = self._schedule.parts.locate(index)
        wrapper_number = 0 if part.is_plain else part.number
        draw = Draw(
            self._place.epoch,
            Variant(occurrence, self._place.lap, self._rank, part=wrapper_number),
            room,
            None,
            isinstance(index, Filler),
            self._is_for_collate,
            self._schedule.dealing.is_evaluation,
            most_seconds,
            fetched,
        )
        return part, inner, draw

    def _task(self, item: Item) -> Task:
        part, index, draw = item
        return functools.partial(self._read, self._reading(*item), part, index, draw.fetched)

    def _reading(self, part: Part, index: Any, draw: Draw) -> Task:
        prepare = self._preparers.get(part.number) if part.is_plain else None
        if prepare is None:
            return functools.partial(ask, part.get_item, index, draw)
        read = prepare(index, draw)
        if not part.samples[0].has_transform:
            return read
        # A transform may draw further samples, as to mix them in.
        return functools.partial(ask, lambda _: read(), index, draw, calls=1)

    def _read(self, read: Task, part: Part, index: Any, fetched: Fetched | None) -> Any:
        try:
            return read()
        except BadFile as failure:
            assert self._stand_ins
            return self._stand_ins.read(failure, part, index)
        finally:
            if fetched:
                fetched.release()
