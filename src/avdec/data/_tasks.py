"""Turns each index of a batch into a function that a loader's thread calls for its item."""

from __future__ import annotations

import functools
from typing import Any

from avdec.data._batch import Batch, collate
from avdec.data._dataset import ClipDataset
from avdec.data._draws import Draw, Variant, ask
from avdec.data._order import Filler
from avdec.data._parts import Part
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
            if part.is_plain and type(part.dataset).__getitem__ is ClipDataset.__getitem__
        }
        self._is_for_collate = collate_fn is collate and all(
            part.number in self._plain_readers and not part.samples[0].has_transform
            for part in schedule.parts.parts
        )

    def of(self, turn: Turn) -> list[Task]:
        batch = Batch(len(turn.indices), self._is_pinned)
        tasks: list[Task] = []
        for number, (index, occurrence) in enumerate(
            zip(turn.indices, turn.occurrences, strict=True)
        ):
            part, inner = self._schedule.parts.locate(index)
            variant = Variant(
                occurrence, self._place.lap, self._rank, 0, 0 if part.is_plain else part.number
            )
            room = functools.partial(batch.room, number)
            is_filler = isinstance(index, Filler)
            draw = Draw(self._place.epoch, variant, room, None, is_filler, self._is_for_collate)
            if part.is_plain and (reader := self._plain_readers.get(part.number)):
                read = part.samples[0].prepare(reader, inner, draw)
                if part.samples[
                    0
                ].has_transform:  # which may draw further samples, as to mix them in
                    read = functools.partial(ask, lambda _, read=read: read(), inner, draw, 1)  # type: ignore[misc]
            else:
                read = functools.partial(ask, part.get_item, inner, draw)
            tasks.append(functools.partial(self._read, read, part, inner))
        return tasks

    def _read(self, read: Task, part: Part, index: Any) -> Any:
        try:
            return read()
        except BadFile as failure:
            schedule = self._schedule
            return read_stand_in(failure, schedule.parts, part, index, schedule.own_indices)
