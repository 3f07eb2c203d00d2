"""Turns each index of a batch into a function that a loader's thread calls for its item."""

from __future__ import annotations

import functools
from typing import Any

from avdec.data._batch import Batch, Room, collate
from avdec.data._dataset import ClipDataset
from avdec.data._draws import Draw, Variant, ask
from avdec.data._order import Filler
from avdec.data._parts import Part, reads_as
from avdec.data._prefetch import Task
from avdec.data._progress import Place
from avdec.data._samples import BadFile
from avdec.data._schedule import Schedule, Turn
from avdec.data._stand_ins import read_stand_in


class Tasks:
    """Of one pass. `rank` tells its draws from those of ranks that may get the same rows."""

    def __init__(
        self, schedule: Schedule, place: Place, rank: int, is_pinned: bool, collate_fn: object
    ) -> None:
        self._schedule = schedule
        self._place = place
        self._rank = rank
        self._is_pinned = is_pinned
        # For the parts whose items are their samples, with no code of the user's around them.
        self._plain_readers = {
            part.number: part.samples[0].plain_reader()
            for part in schedule.parts.parts
            if part.is_plain and reads_as(part.dataset, ClipDataset)
        }
        self._is_for_collate = collate_fn is collate and all(
            part.number in self._plain_readers and not part.samples[0].has_transform
            for part in schedule.parts.parts
        )

    def of(self, turn: Turn) -> list[Task]:
        batch = Batch(len(turn.indices), self._is_pinned)
        rooms = (functools.partial(batch.room, place) for place in range(len(turn.indices)))
        return list(map(self._task, turn.indices, turn.occurrences, rooms))

    def _task(self, index: Any, occurrence: int, room: Room) -> Task:
        part, inner = self._schedule.parts.locate(index)
        wrapper_number = 0 if part.is_plain else part.number
        variant = Variant(occurrence, self._place.lap, self._rank, part=wrapper_number)
        is_filler = isinstance(index, Filler)
        draw = Draw(self._place.epoch, variant, room, None, is_filler, self._is_for_collate)
        return functools.partial(self._read, self._reading(part, inner, draw), part, inner)

    def _reading(self, part: Part, index: Any, draw: Draw) -> Task:
        reader = self._plain_readers.get(part.number) if part.is_plain else None
        if reader is None:
            return functools.partial(ask, part.get_item, index, draw)
        read = part.samples[0].prepare(reader, index, draw)
        if not part.samples[0].has_transform:
            return read
        # A transform may draw further samples, as to mix them in.
        return functools.partial(ask, lambda _: read(), index, draw, calls=1)

    def _read(self, read: Task, part: Part, index: Any) -> Any:
        try:
            return read()
        except BadFile as failure:
            schedule = self._schedule
            return read_stand_in(failure, schedule.parts, part, index, schedule.own_indices)
