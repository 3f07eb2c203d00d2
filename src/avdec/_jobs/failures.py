"""The failure list: a CSV manifest of the videos whose last attempt failed."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from avdec._base.staging import remove_file, replace_file
from avdec._base.url_secrets import text_without_secrets, without_secrets
from avdec._catalog.builder import Builder
from avdec._catalog.choices import Choices
from avdec._catalog.packed import TAR_COLUMNS
from avdec._catalog.tables import add_table_file
from avdec._jobs.layout import Task
from avdec._jobs.naming import NAMING_COLUMNS, checked_name, tasks_by_id
from avdec._jobs.tables import is_path_verbatim, is_safe, percent_encoded, table_writer

_HEADER = "video_path split generator id video_start video_end cause message"


class Failure(NamedTuple):
    task: Task
    cause: str  # "crash", "timeout", "ambiguous" or the name of an exception's class.
    message: str


def read_failures(path: str, log: logging.Logger) -> list[Failure]:
    if not os.path.exists(path):
        return []
    builder = Builder(Choices(kept_columns=NAMING_COLUMNS), log)
    add_table_file(builder, path)
    pairs = zip(tasks_by_id(builder.rows), (row.columns for row in builder.rows), strict=True)
    return [Failure(task, row.get("cause", ""), row.get("message", "")) for task, row in pairs]


def write_failures(path: str, failures: Sequence[Failure]) -> None:
    """Replace the list at `path`, or remove it if there is no failure."""
    if not failures:
        remove_file(path)
        return
    has_members = any(failure.task.member for failure in failures)
    header = [*_HEADER.split(), *TAR_COLUMNS * has_members, "percent_encoded"]
    replace_file(path, table_writer(header, lambda: (_row(each, has_members) for each in failures)))


def _row(failure: Failure, has_members: bool) -> Iterable[str]:
    task, member = failure.task, failure.task.member
    file, names = without_secrets(task.path), [task.split, task.generator, task.id]
    times = ["" if time is None else repr(time) for time in (task.video_start, task.video_end)]
    cells = [member.name if member else file, *names, *times, failure.cause]
    cells.append(text_without_secrets(failure.message))
    if has_members:
        cells += [file, str(member.offset), str(member.length)] if member else ["", "", ""]
    if all(map(is_safe, cells)) and is_path_verbatim(cells[0]) and all(map(_is_verbatim, names)):
        return [*cells, ""]
    return [*map(percent_encoded, cells), "yes"]


def _is_verbatim(name: str) -> bool:
    try:
        return checked_name("", name) == name
    except ValueError:
        return False
