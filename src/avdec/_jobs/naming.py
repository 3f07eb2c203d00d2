"""From a catalog's rows to tasks, each with the name of its place in the output folder."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator

from avdec._base.url_secrets import without_secrets
from avdec._catalog.cells import CONTROL, MANGLED, NO_VALUE, loosely
from avdec._catalog.paths import composed, plain_path, stem_of
from avdec._catalog.rows import Row, Rows
from avdec._jobs.layout import Task, clean_name, entry_name

# Of a manifest, and then of a failure list.
NAMING_COLUMNS = frozenset({"split", "generator", "id", "cause", "message"})


def task_of(row: Row, entry: str, split: str = "", generator: str = "") -> Task:
    file, member, embedded = row.location
    is_listed = row.origin.kind == "table"
    manifest, line = (row.origin.name, row.line) if is_listed else ("", 0)
    return Task(file, entry, split, generator, row.start, row.end, manifest, line, member, embedded)


def is_failure(row: Row) -> bool:
    """A failure list that was copied, or comes through a pipe, is known by its columns."""
    columns = row.columns
    has_cause = all(columns.get(name) for name in ("id", "cause", "message"))
    return (
        has_cause
        and row.label is None
        and not any(columns[k] for k in columns.keys() - NAMING_COLUMNS)
    )


def path_from(root: str, row: Row) -> str:
    """Without its suffix. One that leads out of the root loses its "../", or its first slash."""
    file, member, embedded = row.location
    if embedded:
        return row.origin.name_for(row.line)
    file, root = (plain_path(without_secrets(each)) for each in (file, root))
    path = file.removeprefix(os.path.join(root, "")).rpartition("://")[2]
    if member:
        shard = os.path.splitext(path)[0] if row.origin.kind == "shard" else ""
        path = f"{shard}/{member.name}"
    parts = os.path.normpath(path).split("/")
    return os.path.splitext("/".join(part for part in parts if part not in ("", "..")))[0]


def cut_suffix(task: Task) -> str:
    """For the names of several cuts of one video."""
    if task.cut == (None, None):
        return ""
    texts = ("" if seconds is None else repr(seconds).removesuffix(".0") for seconds in task.cut)
    return "_" + "-".join(texts)


def tasks_by_id(rows: Rows) -> list[Task]:
    """A manifest's rows are named by their split, generator and id, and others by their paths."""
    tasks: list[Task] = []
    nameless = []  # Several cuts of one video need more than its name.
    for task, has_id in _named_tasks(rows):
        if rows.has_times and not has_id:
            nameless.append(len(tasks))
        tasks.append(task)
    firsts: dict[str, Task] = {}
    cut_twice = set()
    for task in (tasks[number] for number in nameless):
        first = firsts.setdefault(task.entry, task)
        if first.cut != task.cut and first.has_source_of(task):
            cut_twice.add(task.entry)
    for number in nameless:
        if (task := tasks[number]).entry in cut_twice:
            tasks[number] = task._replace(entry=task.entry + cut_suffix(task))
    return tasks


def _named_tasks(rows: Rows) -> Iterator[tuple[Task, bool]]:
    """Each with whether its row has an id."""
    spellings: dict[tuple[str, str], str] = {}
    for number, row in enumerate(rows):
        origin = row.origin
        try:
            if origin.kind == "shard" or origin.within:
                root = origin.within if origin.kind == "table" else origin.root
                entry = entry_name("", "", clean_name("id", path_from(root, row)))
                yield task_of(row, entry), False
                continue
            split, generator = (_level(row, kind, spellings) for kind in ("split", "generator"))
            given_id = _checked(row, "id")
            video_id = clean_name("id", given_id or _own_name(row))
            task = task_of(row, entry_name(split, generator, video_id), split, generator)
            yield task, bool(given_id)
        except ValueError as error:
            raise rows.error(number, error) from None


def _own_name(row: Row) -> str:
    return path_from("", row) if row.location.embedded else stem_of(row.location.name)


def _level(row: Row, kind: str, spellings: dict[tuple[str, str], str]) -> str:
    """One "Train" among many "train" would put its video where no one looks."""
    name = sys.intern(clean_name(kind, _checked(row, kind)))
    usual = spellings.setdefault((kind, loosely(name)), name)
    if usual != name and not row.origin.is_verbatim:
        raise ValueError(f"the {kind} {name!r} is spelled {usual!r} earlier; use one spelling")
    return name


def _checked(row: Row, column: str) -> str:
    name = row.columns.get(column, "")
    return name if row.origin.is_verbatim or not name else checked_name(column, name)


def checked_name(column: str, name: str) -> str:
    if CONTROL.search(name):
        raise ValueError(f"the {column} {name!r} holds a control character")
    if any("\ud800" <= sign <= "\udfff" for sign in name):
        raise ValueError(f"the {column} {name!r} is not UTF-8 text; save the file as UTF-8")
    if name in NO_VALUE:
        raise ValueError(
            f"the {column} is {name!r}; leave it empty for none, or write ./{name} for that name"
        )
    if MANGLED.fullmatch(name):
        raise ValueError(
            f"the {column} {name!r} looks like a value that a spreadsheet has corrupted; "
            f"restore it, or write ./{name} for that name"
        )
    return composed(name)
