"""Gives each row of a catalogue its copy's name, and its cells for the manifest."""

from __future__ import annotations

import dataclasses
import json
import os
from collections import defaultdict
from collections.abc import Iterable

from avdec._catalog.packed import DIMENSION_COLUMNS, TAR_COLUMNS, set_aside
from avdec._catalog.rows import Row, Rows
from avdec._jobs.layout import Cut, Task, clean_name, entry_name
from avdec._jobs.naming import cut_suffix, is_failure, path_from, task_of
from avdec.pack._listing import Copy, Listing

_OWN_COLUMNS = ("video_path", "label", "percent_encoded", *DIMENSION_COLUMNS, *TAR_COLUMNS)


@dataclasses.dataclass
class Wanted:
    """What a call asks the folder to hold, over all parts of a job array."""

    output_dir: str
    earlier: Listing
    listing: Listing = dataclasses.field(default_factory=Listing)
    tasks: list[Task] = dataclasses.field(default_factory=list)

    def name_tasks(self, rows: Rows) -> list[Task]:
        for origin in rows.origins:
            if origin.within and os.path.realpath(origin.within) == self.output_dir:
                raise ValueError(f"{origin.within} is an input; use another output folder")
        # A failure list has no cells: its copies keep the rows that they have.
        described = [
            (
                _task(rows, number, row),
                None if is_failure(row) else _cells(row, rows.label_text(number)),
            )
            for number, row in enumerate(rows)
        ]
        names = self._names(task for task, _ in described)
        for task, cells in described:
            entry = names[task.entry, task.cut]
            if entry not in self.listing.copies:
                self.listing.copies[entry] = Copy([*filter(None, [source_of(task)])], task.cut)
                self.tasks.append(task._replace(entry=entry))
            if cells is not None:
                self.listing.rows.append((entry, cells))
        self.listing.vocabulary = rows.vocabulary
        return self.tasks

    def _names(self, tasks: Iterable[Task]) -> dict[tuple[str, Cut], str]:
        """By stem and cut. What the folder has under another name keeps that one."""
        by_stem: defaultdict[str, dict[Cut, Task]] = defaultdict(dict)
        for task in tasks:
            cuts = by_stem[task.entry]
            _refuse_clash(next(iter(cuts.values()), task), task, task.entry)
            cuts.setdefault(task.cut, task)
        named: dict[str, Task] = {}
        for stem, cuts in by_stem.items():
            for task in cuts.values():
                name = stem + cut_suffix(task) if len(cuts) > 1 else stem
                _refuse_clash(named.setdefault(name, task), task, name)
        known = {
            (source, copy.cut): entry
            for entry, copy in self.earlier.copies.items()
            for source in copy.sources
        }
        names = {}
        for name, task in named.items():
            earlier = known.get((source_of(task), task.cut), name)
            names[task.entry, task.cut] = name if earlier in named else earlier
        return names


def source_of(task: Task) -> str:
    """Empty where only its content can tell it from another."""
    return "" if task.embedded else task.location.name


def _task(rows: Rows, number: int, row: Row) -> Task:
    stem = (
        row.columns["id"]
        if is_failure(row)
        else path_from(row.origin.within or row.origin.root, row)
    )
    try:
        return task_of(row, entry_name("", "", clean_name("id", stem)))
    except ValueError as error:
        raise rows.error(number, error) from None


def _cells(row: Row, label: str) -> str:
    """As JSON, since a dict would take several times the memory."""
    cells = {"label": label} if label else {}
    cells |= set_aside(row.columns, _OWN_COLUMNS)
    if (row.start, row.end) != (None, None):  # Under their own names they would cut the copy again.
        cut = {"source_start": row.start, "source_end": row.end}
        cells |= {name: "" if seconds is None else repr(seconds) for name, seconds in cut.items()}
    return json.dumps(cells)


def _refuse_clash(one: Task, other: Task, name: str) -> None:
    if not one.has_source_of(other):
        raise ValueError(
            f"{one.origin} and {other.origin} would both have a copy named {name}; "
            "rename one, leave one out with a glob, or use their common parent folder as the input"
        )
