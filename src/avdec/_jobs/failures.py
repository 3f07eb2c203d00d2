"""The failure list: a CSV manifest of the videos whose last attempt failed."""

from __future__ import annotations

import csv
import io
import logging
import os
import re
from collections.abc import Iterable, Sequence
from typing import IO, NamedTuple
from urllib.parse import quote

from avdec._jobs.layout import Task
from avdec._jobs.manifest import is_read_verbatim, read_manifest_rows
from avdec._jobs.staging import remove_file, replace_file

_HEADER = "video_path split generator id video_start video_end cause message percent_encoded"
# A spreadsheet runs a cell that begins with one of these signs, and depending on the language it
# begins a cell after any comma or semicolon, inside quotes too.
_UNSAFE = re.compile(r"""(?:^|(?<=[,;|]))[ "']*[=+\-@＝＋－＠]|^ +| +$""")  # noqa: RUF001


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

    def write(file: IO[bytes]) -> None:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(_HEADER.split())
        writer.writerows(map(_row, failures))
        text.detach()

    replace_file(path, write)


def _row(failure: Failure) -> Iterable[str]:
    task = failure.task
    names = [task.split, task.generator, task.id]
    times = ["" if time is None else repr(time) for time in (task.video_start, task.video_end)]
    cells = [task.path, *names, *times, failure.cause, failure.message]
    is_safe = all(cell.isprintable() and not _UNSAFE.search(cell) for cell in cells)
    if is_safe and is_read_verbatim(task):
        return [*cells, ""]
    return [*map(_percent_encoded, cells), "yes"]


def _percent_encoded(cell: str) -> str:
    """Only what has to be, so that the cell stays readable."""

    def encode(text: str) -> str:
        return quote(text, safe="", errors="surrogateescape").replace("-", "%2D")

    cell = "".join(c if c.isprintable() and c != "%" else encode(c) for c in cell)
    return _UNSAFE.sub(lambda match: encode(match[0]), cell)
