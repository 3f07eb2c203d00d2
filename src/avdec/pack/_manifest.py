"""Writes a folder's manifest, which lists the copies that exist."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence

from avdec._catalog.packed import (
    DIMENSION_COLUMNS,
    MANIFEST_NAME,
    SOUND_COLUMNS,
    SOUND_COPY_SUFFIX,
    TAR_COLUMNS,
    VIDEO_COPY_SUFFIX,
    set_aside,
)
from avdec._catalog.paths import as_text
from avdec._jobs import tables
from avdec.pack._folder import Folder
from avdec.pack._listing import Listing

_OWN_COLUMNS = {VIDEO_COPY_SUFFIX: DIMENSION_COLUMNS, SOUND_COPY_SUFFIX: SOUND_COLUMNS}
# Spaces and joiners that Python calls unprintable, though captions in many languages have them.
_ORDINARY = dict.fromkeys([0xA0, 0x200C, 0x200D, 0x202F, 0x3000])


def cells_for(suffix: str, cells: str) -> str:
    """A listing's cells, as they stand beside a copy with that suffix. Both are JSON."""
    if suffix == SOUND_COPY_SUFFIX:
        return json.dumps(set_aside(json.loads(cells), SOUND_COLUMNS))
    return cells


def write_manifest(folder: Folder, listing: Listing, places: Mapping[str, Sequence[str]]) -> None:
    """`places` has the path of each copy that exists, and then its cells of TAR_COLUMNS."""
    suffixes = {entry: "." + path.rpartition(".")[2] for entry, (path, *_) in places.items()}
    kinds = sorted(set(suffixes.values()), reverse=True) or [VIDEO_COPY_SUFFIX]
    own = [name for suffix in kinds for name in _OWN_COLUMNS[suffix]]
    spellings: dict[str, str] = {}
    for entry, row in listing.rows:
        for name in json.loads(cells_for(suffixes.get(entry, kinds[0]), row)):
            if name.casefold() not in own:
                spellings.setdefault(name.casefold(), name)
    names = [*spellings, *own]

    def rows() -> Iterator[list[str]]:
        for entry, row in listing.rows:
            if entry in places:
                path, *in_tar = places[entry]
                # One YouTube id in 64 begins with a dash, which a spreadsheet takes for a formula.
                path = f"./{path}" if path[0] in "=+-@#~" and not in_tar else path
                given = json.loads(cells_for(suffixes[entry], row))
                cells = {name.casefold(): cell for name, cell in given.items() if cell}
                for name in _OWN_COLUMNS[suffixes[entry]]:
                    cells[name] = str(getattr(listing.copies[entry].dimensions, name, ""))
                yield [as_text(path), *(cells.get(name, "") for name in names), *in_tar]

    header = ["video_path", *spellings.values(), *own, *TAR_COLUMNS * folder.has_shards]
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
