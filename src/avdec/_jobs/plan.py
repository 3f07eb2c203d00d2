"""Gathers a job's tasks from its inputs, and checks them all before any work begins."""

from __future__ import annotations

import glob
import logging
import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain

from avdec._jobs.annotations import Annotations
from avdec._jobs.failures import Failure
from avdec._jobs.layout import FAILURES_NAME, Shard, Task, clean_name, entry_name
from avdec._jobs.manifest import absolute, default_id, read_manifest_rows
from avdec._jobs.text_file import ListError, is_text_file
from avdec._sources.discovery import MEDIA_SUFFIXES, VIDEO_SUFFIXES, find_files, has_suffix

_ANNOTATION_SPLITS = ("train", "test")
_MANIFEST_SUFFIXES = frozenset({".csv", ".tsv", ".jsonl", ".ndjson", ".txt", ".lst", ".list"})
# Tables that are not text: the manifest reader says what to do with them.
_TABLE_SUFFIXES = frozenset({".xlsx", ".xls", ".ods", ".parquet", ".gz", ".zst", ".zip"})


@dataclass(frozen=True)
class Plan:
    """One shard's part of the job."""

    shard: Shard
    tasks: list[Task]
    ambiguous: list[Failure]  # Annotated names that fit several files.
    missing: list[Task]  # Annotated names that fit none.
    is_retry: bool = False  # Whether a failure list is among the inputs.


def make_plan(
    inputs: Sequence[str] = (),
    *,
    log: logging.Logger,
    reserved_names: Set[str] = frozenset(),
    output_dir: str | None = None,
    video_root: str | None = None,
    annot_dir: str | None = None,
    splits: Collection[str] | None = None,
    shard: tuple[int, int] = Shard(),
) -> Plan:
    """Raises ValueError for whatever is wrong with the inputs, an unreadable one included.

    `reserved_names` are those of the files in an entry, which no folder may take. `output_dir`
    has its links resolved.
    """
    shard = Shard(*shard)
    if not 0 <= shard.number < shard.total:
        raise ValueError(f"shards count from 0, so there is no shard {shard.number}/{shard.total}")
    if not inputs and annot_dir is None:
        raise ValueError("give a folder, a video, a glob, a manifest or annot_dir to read")
    for name, folder in (("video_root", video_root), ("annot_dir", annot_dir)):
        if folder is not None and not os.path.isdir(folder):
            raise ValueError(f"{name} is not a folder: {folder}")
    reader = _Reader(video_root, output_dir, log)
    try:
        listed = chain.from_iterable(map(reader.expand, inputs))
        tasks: Iterable[Task] = _spelled_alike(listed)
        if splits is not None:
            tasks = _in_splits(tasks, splits, log)
        annotations = None
        if annot_dir is not None:
            if video_root is None:
                raise ValueError("annot_dir needs video_root, the folder to find the videos in")
            annotations = Annotations(annot_dir, video_root, splits or _ANNOTATION_SPLITS)
            tasks = chain(tasks, annotations.tasks())
        distinct = _distinct(tasks, log)
    except OSError as error:
        raise ValueError(f"cannot read {error.filename}: {error.strerror}") from error
    ambiguous, missing = (annotations.ambiguous, annotations.missing) if annotations else ([], [])
    for task in chain(distinct, missing, (failure.task for failure in ambiguous)):
        _check_names(task, reserved_names)
    if not distinct and not ambiguous:
        if missing:
            raise ValueError(
                f"none of the {len(missing)} listed videos is under {video_root}, "
                f"such as {missing[0].origin}"
            )
        where = ", ".join([*inputs[:3], *filter(None, [annot_dir])])
        raise ValueError(f"no videos in {where}" + (f" for {' '.join(splits)}" if splits else ""))
    ours = slice(shard.number, None, shard.total)
    return Plan(shard, distinct[ours], ambiguous[ours], missing[ours], reader.has_met_failures)


@dataclass
class _Reader:
    video_root: str | None
    output_dir: str | None
    log: logging.Logger
    has_met_failures: bool = False

    def expand(self, given: str) -> Iterator[Task]:
        if os.path.isdir(given):
            folder = os.path.join(absolute(given), "")
            for path in find_files(folder, VIDEO_SUFFIXES):
                yield _file_task(path, os.path.splitext(path[len(folder) :])[0])
        elif not os.path.lexists(given):
            for match in glob_matches(given):
                yield from self.expand(match)
        elif is_manifest(given):
            folder, name = os.path.split(os.path.realpath(given))
            if folder == self.output_dir and FAILURES_NAME.fullmatch(name):
                self.has_met_failures = True
            for task, row in read_manifest_rows(given, self.log, self.video_root):
                # A copy, or a part of one that comes through a pipe, is known by its columns.
                if "cause" in row and "message" in row:
                    self.has_met_failures = True
                yield task
        else:
            yield _file_task(absolute(given), default_id(given))


def glob_matches(pattern: str) -> list[str]:
    """A glob's videos; failing those its manifests, and failing those its folders."""
    matches = sorted(glob.iglob(pattern, recursive=True))
    files = [path for path in matches if not os.path.isdir(path)]
    for suffixes in (VIDEO_SUFFIXES, _MANIFEST_SUFFIXES):
        if chosen := [path for path in files if has_suffix(path, suffixes)]:
            return chosen
    if not matches:
        raise ValueError(f"no such file or folder: {pattern}")
    return list(filter(os.path.isdir, matches))


def is_manifest(path: str) -> bool:
    if has_suffix(path, MEDIA_SUFFIXES):
        return False
    if has_suffix(path, _MANIFEST_SUFFIXES | _TABLE_SUFFIXES):
        return True
    return not os.path.isfile(path) or is_text_file(path)  # A pipe can be read only once.


def _file_task(path: str, video_id: str) -> Task:
    try:
        return Task(path, entry_name("", "", clean_name("id", video_id)))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _check_names(task: Task, reserved_names: Set[str]) -> None:
    if reserved_names.isdisjoint(task.entry.split("/")):
        return
    for kind, name in ("split", task.split), ("generator", task.generator), ("id", task.id):
        if not reserved_names.isdisjoint(name.split("/")):
            cause = f"the {kind} {name!r} is the name of a file that avdec writes"
            if task.manifest:
                raise ListError(task.manifest, task.line, cause)
            raise ValueError(f"{task.path}: {cause}")


def _spelled_alike(tasks: Iterable[Task]) -> Iterator[Task]:
    """One "Train" among many "train" would put its video where no one looks."""
    seen: set[tuple[str, str]] = set()
    spellings: dict[tuple[str, str], str] = {}
    for task in tasks:
        for kind, name in {("split", task.split), ("generator", task.generator)} - seen:
            seen.add((kind, name))
            loose = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
            if (usual := spellings.setdefault((kind, loose), name)) != name:
                cause = f"the {kind} {name!r} is spelled {usual!r} earlier; use one spelling"
                raise ListError(task.manifest, task.line, cause)
        yield task


def _in_splits(
    tasks: Iterable[Task], splits: Collection[str], log: logging.Logger
) -> Iterator[Task]:
    left_out: dict[str, int] = {}
    for task in tasks:
        if task.split in splits:
            yield task
        else:
            left_out[task.split] = left_out.get(task.split, 0) + 1
    for split, count in left_out.items():
        log.info("leaving out %d videos of %s", count, f"split {split}" if split else "no split")


def _distinct(tasks: Iterable[Task], log: logging.Logger) -> list[Task]:
    """Drop exact repeats, and refuse different tasks that would fill the same entry."""
    by_entry: dict[str, Task] = {}
    first_clash, clashes, repeats = None, 0, 0
    for task in tasks:
        earlier = by_entry.setdefault(task.entry, task)
        if earlier is task:
            continue
        if _is_same_work(earlier, task):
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
        log.info("leaving out %d repeats of videos that are already listed", repeats)
    return list(by_entry.values())


def _is_same_work(one: Task, other: Task) -> bool:
    if (one.video_start, one.video_end) != (other.video_start, other.video_end):
        return False
    return one.path == other.path or os.path.realpath(one.path) == os.path.realpath(other.path)
