"""Gives each listed video its copy's name, and keeps the labels and columns that go with it."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from avdec._jobs.columns import OTHER_COLUMN, TEXT_COLUMNS, squeezed
from avdec._jobs.inputs import Listed
from avdec._jobs.layout import Task, as_text
from avdec._jobs.packed import TAR_COLUMNS
from avdec._sources.discovery import is_hidden
from avdec.pack._folder import SUFFIX


class Row(NamedTuple):
    """A copy as the manifest lists it. Several rows may share one, as captions do."""

    entry: str  # The copy's path in the output folder, without its suffix.
    cut: tuple[float | None, float | None]  # In the source's seconds.
    folder_class: str  # The subfolder of the input folder that it was in.
    columns_json: str  # A dict would take several times the memory.


class Catalog:
    """Its `name_entries` goes to `make_plan`. The rest is of all shards, and is set by that."""

    def __init__(self, output_dir: str) -> None:
        self._output_dir = output_dir
        self.tasks: list[Task] = []
        self.rows: list[Row] = []
        self.retried: list[Row] = []  # From a failure list, which has no columns.
        self.folder_classes: set[str] = set()

    def name_entries(self, listed: Iterable[Listed]) -> list[Task]:
        videos = list(self._described(listed))
        by_stem: defaultdict[str, dict[object, Task]] = defaultdict(dict)
        for task, _, _ in videos:
            cuts = by_stem[task.entry]
            _refuse_clash(next(iter(cuts.values()), task), task)
            cuts.setdefault((task.video_start, task.video_end), task)
        unlabelled = {folder for task, folder, _ in videos if "/" not in task.entry} | {None}
        for task, folder, columns_json in videos:
            cuts = by_stem[task.entry]
            entry = task.entry + _cut_name(task) if len(cuts) > 1 else task.entry
            cut = task.video_start, task.video_end
            if cuts[cut] is task:
                self.tasks.append(task._replace(entry=entry))
            if columns_json is None:
                self.retried.append(Row(entry, cut, "", "{}"))
            else:
                folder_class = "" if folder in unlabelled else as_text(entry.partition("/")[0])
                self.rows.append(Row(entry, cut, folder_class, columns_json))
        for folder in filter(None, {folder for _, folder, _ in videos} - unlabelled):
            self.folder_classes.update(self._subfolders(folder))
        return self.tasks

    def _described(self, listed: Iterable[Listed]) -> Iterator[tuple[Task, str | None, str | None]]:
        """Each task under its stem, with its input folder and its columns."""
        for video in listed:
            if video.folder and os.path.realpath(video.folder) == self._output_dir:
                raise ValueError(f"{video.folder} is an input; give another output folder")
            stem = video.task.entry if video.is_failure else _stem(video)
            if not (video.folder and any(map(is_hidden, stem.split("/")))):
                task = video.task._replace(entry=stem, split="", generator="")
                yield task, video.folder, None if video.is_failure else json.dumps(_columns(video))

    def _subfolders(self, folder: str) -> Iterator[str]:
        for name in os.listdir(folder):
            path = os.path.realpath(os.path.join(folder, name))
            if os.path.isdir(path) and not is_hidden(name) and path != self._output_dir:
                yield as_text(name)


def _stem(video: Listed) -> str:
    """A path that leads out of its root loses its first "../", or its first slash."""
    path, root = video.task.path, os.path.join(video.root, "")
    parts = os.path.normpath(path.removeprefix(root)).split("/")
    return os.path.splitext("/".join(part for part in parts if part not in ("", "..")))[0]


def _columns(video: Listed) -> dict[str, str]:
    columns: dict[str, str] = {}
    for key, value in (video.row or {}).items():
        name = key.removeprefix(OTHER_COLUMN)
        if (name != key or key in TEXT_COLUMNS) and name not in TAR_COLUMNS:
            # The objects of a JSONL file may each spell it their own way.
            name = "label" if squeezed(name) == "label" else name
            columns[name] = value or columns.get(name, "")
    # Under their own names they would cut the copy once more.
    cut = {"source_start": video.task.video_start, "source_end": video.task.video_end}
    texts = {name: "" if seconds is None else repr(seconds) for name, seconds in cut.items()}
    return columns | texts if any(texts.values()) else columns


def _cut_name(task: Task) -> str:
    start, end = task.video_start, task.video_end
    if start is None and end is None:
        return ""
    texts = (
        "" if seconds is None else repr(seconds).removesuffix(".0") for seconds in (start, end)
    )
    return "_" + "-".join(texts)


def _refuse_clash(one: Task, other: Task) -> None:
    if one.path != other.path and os.path.realpath(one.path) != os.path.realpath(other.path):
        raise ValueError(
            f"{one.origin} and {other.origin} would both become {one.entry}{SUFFIX}; "
            "rename one, or give a folder that holds both as the input"
        )
