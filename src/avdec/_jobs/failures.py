"""The failure list: a CSV manifest of the videos whose last attempt failed."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from avdec._base.staging import remove_file, replace_file
from avdec._base.url_secrets import text_without_secrets
from avdec._jobs.layout import Task
from avdec._jobs.manifest import is_read_verbatim, read_manifest_rows
from avdec._jobs.tables import is_safe, percent_encoded, table_writer

_HEADER = "video_path split generator id video_start video_end cause message percent_encoded"


class Failure(NamedTuple):
    task: Task
    cause: str  # "crash", "timeout", "ambiguous" or the name of an exception's class.
    message: str


def read_failures(path: str, log: logging.Logger) -> list[Failure]:
    if not os.path.exists(path):
        return []
    rows = read_manifest_rows(path, log)
    return [Failure(task, row.get("cause", ""), row.get("message", "")) for task, row in rows]


def write_failures(path: str, failures: Sequence[Failure]) -> None:
    """Replace the list at `path`, or remove it if there is no failure."""
    if not failures:
        remove_file(path)
        return
    replace_file(path, table_writer(_HEADER.split(), lambda: map(_row, failures)))


def _row(failure: Failure) -> Iterable[str]:
    task = failure.task
    names = [task.split, task.generator, task.id]
    times = ["" if time is None else repr(time) for time in (task.video_start, task.video_end)]
    cells = [task.path, *names, *times, failure.cause, text_without_secrets(failure.message)]
    if all(map(is_safe, cells)) and is_read_verbatim(task):
        return [*cells, ""]
    return [*map(percent_encoded, cells), "yes"]
