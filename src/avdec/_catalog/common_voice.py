"""The tables of Common Voice, which are not quite TSV and do not say where their clips are."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterable, Iterator

from avdec._catalog.cells import Block
from avdec._catalog.paths import find_media
from avdec._catalog.schema import OTHER
from avdec._sources.remote import is_url


def is_header(line: str) -> bool:
    return {"path", "sentence"} <= {name.strip().casefold() for name in line.split("\t")}


def read_rows(lines: Iterable[str], first_line: int) -> Iterator[tuple[int, list[str]]]:
    """A quote is part of its sentence, and may never be closed."""
    width = 0
    for number, line in enumerate(lines, first_line):
        cells = line.rstrip("\r\n").split("\t")
        width = width or len(cells)
        if len(cells) > width:  # A table that was saved again has quotes around a tab.
            cells = next(csv.reader([line], delimiter="\t"))
        elif '""' in line:
            cells = list(map(_unquoted, cells))
        yield number, cells


def _unquoted(cell: str) -> str:
    """Some releases, and tables that were saved again, do quote the cells that hold a quote."""
    inside = cell[1:-1]
    is_quoted = cell[:1] == cell[-1:] == '"' and '""' in inside
    return inside.replace('""', '"') if is_quoted and '"' not in inside.replace('""', "") else cell


def root_of(block: Block, folder: str) -> str:
    """`clips/` beside the table, unless its first paths begin in the table's own folder."""
    if is_url(folder) or not any(role.casefold() == OTHER + "sentence" for role in block.columns):
        return folder
    clips = os.path.join(folder, "clips")
    paths = (find_media(path, folder) for path in block.columns.get("path", ()))
    return clips if os.path.isdir(clips) and not any(map(os.path.isfile, paths)) else folder
