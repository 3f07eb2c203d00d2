"""Lists the videos of a job's inputs: folders, videos, globs and manifests."""

from __future__ import annotations

import glob
import itertools
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from avdec._jobs.layout import FAILURES_NAME, Task, clean_name, entry_name
from avdec._jobs.manifest import absolute, default_id, read_manifest_rows, root_of
from avdec._jobs.text_file import is_text_file
from avdec._sources.discovery import MEDIA_SUFFIXES, VIDEO_SUFFIXES, find_files, has_suffix

_MANIFEST_SUFFIXES = frozenset({".csv", ".tsv", ".jsonl", ".ndjson", ".txt", ".lst", ".list"})
# Tables that are not text: the manifest reader says what to do with them.
_TABLE_SUFFIXES = frozenset({".xlsx", ".xls", ".ods", ".parquet", ".gz", ".zst", ".zip"})


class Listed(NamedTuple):
    """A video as an input has it."""

    task: Task
    root: str  # The absolute folder in which its path begins.
    row: Mapping[str, str] | None = None  # Its values in a manifest.
    folder: str | None = None  # The input that it was found in, if that is a folder.

    @property
    def is_failure(self) -> bool:
        """A failure list that was copied, or comes through a pipe, is known by its columns."""
        return bool(self.row and self.row.get("cause") and self.row.get("message"))


@dataclass
class InputReader:
    video_root: str | None
    output_dir: str | None
    log: logging.Logger
    keeps_whole_rows: bool
    is_output: Callable[[str], bool]  # For a video in a folder: whether such a job has written it.
    has_met_failures: bool = False

    def expand(self, given: str, root: str | None = None) -> Iterator[Listed]:
        """`root` is the part before the wildcards of the glob that has found `given`."""
        if os.path.isdir(given):
            folder = os.path.join(absolute(given), "")
            for path in itertools.filterfalse(self.is_output, find_files(folder, VIDEO_SUFFIXES)):
                task = _file_task(path, os.path.splitext(path[len(folder) :])[0])
                yield Listed(task, root or folder, folder=None if root else folder)
        elif not os.path.lexists(given):
            fixed = itertools.takewhile(lambda part: glob.escape(part) == part, given.split("/"))
            root = absolute("".join(f"{part}/" for part in fixed))
            for match in glob_matches(given):
                if not self.is_output(absolute(match)):
                    yield from self.expand(match, root)
        elif is_manifest(given):
            yield from self._rows(given)
        else:
            path = absolute(given)
            yield Listed(_file_task(path, default_id(given)), root or os.path.dirname(path))

    def _rows(self, manifest: str) -> Iterator[Listed]:
        folder, name = os.path.split(os.path.realpath(manifest))
        if folder == self.output_dir and FAILURES_NAME.fullmatch(name):
            self.has_met_failures = True
        root = root_of(manifest, self.video_root)
        rows = read_manifest_rows(manifest, self.log, self.video_root, self.keeps_whole_rows)
        for task, row in rows:
            listed = Listed(task, root, row)
            self.has_met_failures |= listed.is_failure
            yield listed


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
