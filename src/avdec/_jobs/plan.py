"""Makes a job's tasks of its catalog, and checks them all before any work begins."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Set
from itertools import chain
from typing import Any

from avdec._base.url_secrets import hiding_secrets, refuse_url
from avdec._catalog.annotations import Annotations, Unfound
from avdec._catalog.builder import Builder
from avdec._catalog.catalog import Catalog, Path, Source, rows_of
from avdec._catalog.choices import Choices
from avdec._catalog.paths import stem_of
from avdec._catalog.rows import Rows
from avdec._catalog.sources import add_source, name_of
from avdec._catalog.text import ListError
from avdec._jobs.failures import Failure
from avdec._jobs.layout import FAILURES_NAME, Shard, Task, clean_name, entry_name
from avdec._jobs.naming import is_failure

_ANNOTATION_SPLITS = ("train", "test")
_SHOWN_CANDIDATES = 5


@dataclasses.dataclass(frozen=True)
class Plan:
    """One shard's part of the job."""

    shard: Shard
    tasks: list[Task]
    ambiguous: list[Failure]  # Annotated names that fit several files.
    missing: list[Task]  # Annotated names that fit none.
    is_retry: bool = False  # Whether a failure list is among the inputs.


@dataclasses.dataclass(frozen=True)
class Inputs:
    """The arguments that say which videos a job takes."""

    source: Source = ()
    keywords: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # those of `Catalog`
    annot_dir: Path | None = None
    shard: tuple[int, int] = (0, 1)


@hiding_secrets()
def make_plan(
    inputs: Inputs,
    name_tasks: Callable[[Rows], list[Task]],
    log: logging.Logger,
    *,
    output_dir: str | None = None,
    reserved_names: Set[str] = frozenset(),
    kept_columns: Set[str] | None = None,
    takes_sound: bool = False,
    is_for_sound: bool = False,
) -> Plan:
    """Raises ValueError for whatever is wrong with the inputs, an unreadable one included.

    `name_tasks` sees the rows of all shards. `output_dir` has its links resolved. `reserved_names`
    are those of the files in an entry, which no folder may take. A job that `takes_sound` accepts
    a folder without videos, and one that `is_for_sound` lists audio files beside videos too.
    """
    shard = Shard(*inputs.shard)
    if not 0 <= shard.number < shard.total:
        raise ValueError(f"shards count from 0, so there is no shard {shard.number}/{shard.total}")
    choices = Choices(
        **inputs.keywords, is_command=True, is_for_sound=is_for_sound, kept_columns=kept_columns
    )
    try:
        rows, unfound = _read(inputs, choices, log)
        if not takes_sound:
            rows.require_video(name_of(inputs.source))
        named, is_retry = name_tasks(rows), _is_retry(rows, output_dir)
    except FileNotFoundError as error:
        raise ValueError(f"no such file or folder: {error.filename}") from error
    except OSError as error:
        raise ValueError(f"cannot read {error.filename}: {error.strerror}") from error
    del rows  # to make room
    tasks = _distinct(named, log)
    missing = [_task_for(each, each.name) for each in unfound if not each.candidates]
    ambiguous = [_ambiguity(each, choices.root) for each in unfound if each.candidates]
    for task in chain(tasks, missing, (failure.task for failure in ambiguous)):
        _check_names(task, reserved_names)
    if not tasks and not ambiguous:
        raise ValueError(
            f"none of the {len(missing)} listed videos is under {inputs.keywords['root']}, "
            f"such as {missing[0].origin}"
        )
    ours = slice(shard.number, None, shard.total)
    return Plan(shard, tasks[ours], ambiguous[ours], missing[ours], is_retry)


def _read(inputs: Inputs, choices: Choices, log: logging.Logger) -> tuple[Rows, list[Unfound]]:
    source = inputs.source
    if inputs.annot_dir is None:
        if isinstance(source, list | tuple) and not source:
            raise ValueError(
                "there is no input: give a folder, a file, a glob, a manifest or annot_dir"
            )
        return rows_of(source, choices, log), []
    annot_dir = refuse_url(os.fspath(inputs.annot_dir))
    if not os.path.isdir(annot_dir):
        raise ValueError(f"annot_dir is not a folder: {annot_dir}")
    if choices.root is None or isinstance(source, Catalog):
        raise ValueError("annot_dir needs video_root, the folder to find the videos in")
    builder = Builder(choices, log)
    add_source(builder, source)
    annotations = Annotations(
        annot_dir, refuse_url(choices.root), choices.split or _ANNOTATION_SPLITS
    )
    unfound = annotations.add_to(builder)
    return builder.finish(annot_dir) if builder.rows or not unfound else builder.rows, unfound


def _is_retry(rows: Rows, output_dir: str | None) -> bool:
    for origin in rows.origins:
        folder, name = os.path.split(origin.name)
        if FAILURES_NAME.fullmatch(name) and os.path.realpath(folder) == output_dir:
            return True
    return "cause" in rows.column_names and any(map(is_failure, rows))


def _task_for(unfound: Unfound, path: str) -> Task:
    try:
        levels = clean_name("split", unfound.split), clean_name("generator", unfound.generator)
        entry = entry_name(*levels, clean_name("id", stem_of([*unfound.candidates, path][0])))
    except ValueError as error:
        raise ListError(unfound.path, unfound.line, error) from None
    return Task(path, entry, *levels, manifest=unfound.path, line=unfound.line)


def _ambiguity(unfound: Unfound, root: str) -> Failure:
    name, shown = unfound.name, ", ".join(unfound.candidates[:_SHOWN_CANDIDATES])
    message = f"{name} is ambiguous: {len(unfound.candidates)} files have that name ({shown})"
    # Not one of the candidates, so that the failure list, fed back unedited, picks none.
    return Failure(_task_for(unfound, f"{root}/**/{name}"), "ambiguous", message)


def _check_names(task: Task, reserved_names: Set[str]) -> None:
    if reserved_names.isdisjoint(task.entry.split("/")):
        return
    for kind, name in ("split", task.split), ("generator", task.generator), ("id", task.id):
        if not reserved_names.isdisjoint(name.split("/")):
            cause = f"the {kind} {name!r} is the name of a file that avdec writes; use another name"
            if task.manifest:
                raise ListError(task.manifest, task.line, cause)
            raise ValueError(f"{task.origin}: {cause}")


def _distinct(tasks: Iterable[Task], log: logging.Logger) -> list[Task]:
    """Drop exact repeats, and refuse different tasks that would fill the same entry."""
    by_entry: dict[str, Task] = {}
    first_clash, clashes, repeats = None, 0, 0
    for task in tasks:
        earlier = by_entry.setdefault(task.entry, task)
        if earlier is task:
            continue
        if earlier.cut == task.cut and earlier.has_source_of(task):
            repeats += 1
        else:
            first_clash = first_clash or (earlier, task)
            clashes += 1
    if first_clash:
        one, other = first_clash
        more = f" (the first of {clashes} such pairs)" if clashes > 1 else ""
        raise ValueError(
            f"{one.origin} and {other.origin} would share the output folder {one.entry}{more}; "
            "rename one, or give each its own id in a manifest"
        )
    if repeats:
        log.info("leaving out %d rows that repeat earlier ones", repeats)
    return list(by_entry.values())
