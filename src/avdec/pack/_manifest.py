"""Writes a folder's manifest, which lists the copies that exist."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence

from avdec._catalog.packed import DIMENSION_COLUMNS, MANIFEST_NAME, TAR_COLUMNS
from avdec._catalog.paths import as_text
from avdec._jobs import tables
from avdec.pack._folder import Folder
from avdec.pack._listing import Listing

# Spaces and joiners that Python calls unprintable, though captions in many languages have them.
_ORDINARY = dict.fromkeys([0xA0, 0x200C, 0x200D, 0x202F, 0x3000])


def write_manifest(folder: Folder, listing: Listing, places: Mapping[str, Sequence[str]]) -> None:
    """`places` has the path of each copy that exists, and then its cells of TAR_COLUMNS."""
    spellings: dict[str, str] = {}
    for _, cells in listing.rows:
        for name in json.loads(cells):
            spellings.setdefault(name.casefold(), name)

    def rows() -> Iterator[list[str]]:
        for entry, row in listing.rows:
            if entry in places:
                path, *in_tar = places[entry]
                # One YouTube id in 64 begins with a dash, which a spreadsheet takes for a formula.
                path = f"./{path}" if path[0] in "=+-@#~" and not in_tar else path
                cells = {name.casefold(): cell for name, cell in json.loads(row).items() if cell}
                given = (cells.get(name, "") for name in spellings)
                dimensions = listing.copies[entry].dimensions
                measured = (str(getattr(dimensions, name, "")) for name in DIMENSION_COLUMNS)
                yield [as_text(path), *given, *measured, *in_tar]

    header = [
        "video_path",
        *spellings.values(),
        *DIMENSION_COLUMNS,
        *TAR_COLUMNS * folder.has_shards,
    ]
    if all(map(tables.is_safe, header)) and all(map(_is_safe, rows())):
        writer = tables.table_writer(header, rows)
    else:
        header = [*map(tables.percent_encoded, header), "percent_encoded"]
        writer = tables.table_writer(header, lambda: map(_made_safe, rows()))
    folder.publish(os.path.join(folder.path, MANIFEST_NAME), writer)


def _is_safe(row: list[str]) -> bool:
    cells = (cell.translate(_ORDINARY) for cell in row if not tables.is_negative_number(cell))
    return tables.is_path_verbatim(row[0]) and all(map(tables.is_safe, cells))


def _made_safe(row: list[str]) -> list[str]:
    return [*row, ""] if _is_safe(row) else [*map(tables.percent_encoded, row), "yes"]
