"""Gathers a job's tasks from its inputs, and checks them all before any work begins."""

from __future__ import annotations

import logging
import os
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

from avdec._base.url_secrets import hiding_secrets, refuse_url
from avdec._jobs.annotations import Annotations
from avdec._jobs.failures import Failure
from avdec._jobs.inputs import InputReader, Listed
from avdec._jobs.layout import Shard, Task
from avdec._jobs.manifest import absolute
from avdec._jobs.text_file import ListError

Path: TypeAlias = str | os.PathLike[str]

_ANNOTATION_SPLITS = ("train", "test")


@dataclass(frozen=True)
class Plan:
    """One shard's part of the job."""

    shard: Shard
    tasks: list[Task]
    ambiguous: list[Failure]  # Annotated names that fit several files.
    missing: list[Task]  # Annotated names that fit none.
    is_retry: bool = False  # Whether a failure list is among the inputs.


@dataclass(frozen=True)
class Inputs:
    """The arguments that say which videos a job takes."""

    paths: list[str]
    video_root: str | None
    annot_dir: str | None
    splits: list[str] | None
    shard: tuple[int, int]

    @classmethod
    def of(
        cls,
        paths: Path | Iterable[Path],
        video_root: Path | None,
        annot_dir: Path | None,
        splits: Iterable[str] | None,
        shard: tuple[int, int],
    ) -> Inputs:
        """As a caller may give them."""
        if isinstance(paths, str | os.PathLike):
            paths = [paths]
        if isinstance(splits, str):
            splits = [splits]
        return cls(
            [os.fspath(path) for path in paths],
            None if video_root is None else os.fspath(video_root),
            None if annot_dir is None else os.fspath(annot_dir),
            None if splits is None else list(splits),
            shard,
        )

    def plan(self, **rules: Any) -> Plan:
        """`rules` are the other keywords of `make_plan`."""
        return make_plan(
            self.paths,
            video_root=self.video_root,
            annot_dir=self.annot_dir,
            splits=self.splits,
            shard=self.shard,
            **rules,
        )


@hiding_secrets()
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
    is_output: Callable[[str], bool] = lambda path: False,
    name_entries: Callable[[Iterable[Listed]], Iterable[Task]] | None = None,
) -> Plan:
    """Raises ValueError for whatever is wrong with the inputs, an unreadable one included.

    `reserved_names` are those of the files in an entry, which no folder may take. `output_dir`
    has its links resolved. Folders and globs leave out the videos for which `is_output` holds.
    `name_entries` sees every shard's videos with their whole rows, and gives each another entry
    than its split, generator and id.
    """
    shard = Shard(*shard)
    if not 0 <= shard.number < shard.total:
        raise ValueError(f"shards count from 0, so there is no shard {shard.number}/{shard.total}")
    if not inputs and annot_dir is None:
        raise ValueError("give a folder, a video, a glob, a manifest or annot_dir to read")
    for path in filter(None, [*inputs, video_root, annot_dir]):
        refuse_url(path)
    for name, folder in (("video_root", video_root), ("annot_dir", annot_dir)):
        if folder is not None and not os.path.isdir(folder):
            raise ValueError(f"{name} is not a folder: {folder}")
    reader = InputReader(video_root, output_dir, log, name_entries is not None, is_output)
    try:
        listed = _spelled_alike(chain.from_iterable(map(reader.expand, inputs)))
        if splits is not None:
            listed = _in_splits(listed, splits, log)
        annotations = None
        if annot_dir is not None:
            if video_root is None:
                raise ValueError("annot_dir needs video_root, the folder to find the videos in")
            annotations = Annotations(annot_dir, video_root, splits or _ANNOTATION_SPLITS)
            listed = chain(listed, _annotated(annotations, absolute(video_root)))
        tasks = name_entries(listed) if name_entries else (video.task for video in listed)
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


def _annotated(annotations: Annotations, root: str) -> Iterator[Listed]:
    for task in annotations.tasks():
        yield Listed(task, root, {"split": task.split, "generator": task.generator})


def _check_names(task: Task, reserved_names: Set[str]) -> None:
    if reserved_names.isdisjoint(task.entry.split("/")):
        return
    for kind, name in ("split", task.split), ("generator", task.generator), ("id", task.id):
        if not reserved_names.isdisjoint(name.split("/")):
            cause = f"the {kind} {name!r} is the name of a file that avdec writes"
            if task.manifest:
                raise ListError(task.manifest, task.line, cause)
            raise ValueError(f"{task.path}: {cause}")


def _spelled_alike(listed: Iterable[Listed]) -> Iterator[Listed]:
    """One "Train" among many "train" would put its video where no one looks."""
    seen: set[tuple[str, str]] = set()
    spellings: dict[tuple[str, str], str] = {}
    for video in listed:
        task = video.task
        for kind, name in {("split", task.split), ("generator", task.generator)} - seen:
            seen.add((kind, name))
            loose = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
            if (usual := spellings.setdefault((kind, loose), name)) != name:
                cause = f"the {kind} {name!r} is spelled {usual!r} earlier; use one spelling"
                raise ListError(task.manifest, task.line, cause)
        yield video


def _in_splits(
    listed: Iterable[Listed], splits: Collection[str], log: logging.Logger
) -> Iterator[Listed]:
    left_out: dict[str, int] = {}
    for video in listed:
        if (split := video.task.split) in splits:
            yield video
        else:
            left_out[split] = left_out.get(split, 0) + 1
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
