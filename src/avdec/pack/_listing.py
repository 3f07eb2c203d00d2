"""The listing of every row that a folder was asked to hold, and the manifest that is made from it.

The manifest has only the copies that exist. The listing keeps the labels of the others for a retry,
and lets several runs fill one folder.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO

from avdec._jobs import packed, tables
from avdec._jobs.layout import as_file_name, as_text
from avdec._jobs.manifest import is_path_verbatim
from avdec.pack._catalog import Catalog, Row
from avdec.pack._folder import Folder

# Spaces and joiners that Python calls unprintable, though captions in many languages have them.
_ORDINARY = dict.fromkeys([0xA0, 0x200C, 0x200D, 0x202F, 0x3000])


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    folder_classes: list[str]

    @classmethod
    def read(cls, folder: Folder) -> Listing:
        header = packed.read_header(folder.path)
        if header is None:
            return cls([], [])
        path = os.path.join(folder.path, packed.LISTING_NAME)
        with open(path, "rb") as file:
            next(file)
            try:
                rows = [
                    Row(
                        as_file_name(row["entry"]),
                        tuple(row["cut"]),
                        row["folder_class"],
                        json.dumps(row["columns"]),
                    )
                    for row in map(json.loads, file)
                ]
            except (ValueError, KeyError, TypeError) as error:
                raise ValueError(f"{path} is damaged: {error!r}") from None
        return cls(rows, header.folder_classes)

    def merged(self, catalog: Catalog) -> Listing:
        """A copy that is listed again has only its new rows."""
        renewed = {row.entry for row in catalog.rows}
        rows = [row for row in self.rows if row.entry not in renewed] + catalog.rows
        known = {row.entry for row in rows}
        rows += [row for row in catalog.retried if row.entry not in known]
        return Listing(rows, sorted({*self.folder_classes, *catalog.folder_classes}))

    def write(self, folder: Folder) -> None:
        labels = {json.loads(row.columns_json).get("label", "") for row in self.rows}
        header = packed.Header(folder.has_shards, self.folder_classes, sorted(labels - {""}))

        def write(file: IO[bytes]) -> None:
            file.write(json.dumps({"version": packed.VERSION} | header._asdict()).encode() + b"\n")
            for entry, cut, folder_class, columns_json in self.rows:
                row = {"entry": as_text(entry), "cut": cut, "folder_class": folder_class}
                file.write(json.dumps(row | {"columns": json.loads(columns_json)}).encode() + b"\n")

        folder.publish(os.path.join(folder.path, packed.LISTING_NAME), write)

    def columns(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row's entry and columns. Subfolders are labels only if every video was in one."""
        has_classes = all(row.folder_class for row in self.rows)
        for entry, _, folder_class, columns_json in self.rows:
            yield entry, {"label": folder_class} if has_classes else json.loads(columns_json)

    def write_manifest(self, folder: Folder, places: Mapping[str, Sequence[str]]) -> None:
        """`places` has the path of each copy that exists, and then its cells of TAR_COLUMNS."""
        spellings: dict[str, str] = {}
        for _, columns in self.columns():
            for name in columns:
                spellings.setdefault(name.casefold(), name)

        def rows() -> Iterator[list[str]]:
            for entry, columns in self.columns():
                if entry in places:
                    path, *in_tar = places[entry]
                    cells = {name.casefold(): cell for name, cell in columns.items() if cell}
                    yield [as_text(path), *(cells.get(name, "") for name in spellings), *in_tar]

        header = ["video_path", *spellings.values(), *packed.TAR_COLUMNS * folder.has_shards]
        if all(map(tables.is_safe, header)) and all(map(_is_safe, rows())):
            writer = tables.table_writer(header, rows)
        else:
            header = [*map(tables.percent_encoded, header), "percent_encoded"]
            writer = tables.table_writer(header, lambda: map(_made_safe, rows()))
        folder.publish(os.path.join(folder.path, packed.MANIFEST_NAME), writer)


def _is_safe(row: list[str]) -> bool:
    cells = (cell.translate(_ORDINARY) for cell in row if not tables.is_negative_number(cell))
    return is_path_verbatim(row[0]) and all(map(tables.is_safe, cells))


def _made_safe(row: list[str]) -> list[str]:
    return [*row, ""] if _is_safe(row) else [*map(tables.percent_encoded, row), "yes"]


@contextlib.contextmanager
def locked(folder: Folder) -> Iterator[None]:
    """Keeps other runs from the listing, manifest and shards. Replacing the listing ends it."""
    path = os.path.join(folder.path, packed.LISTING_NAME)
    while True:
        with open(path, "ab") as file:
            with contextlib.suppress(OSError):  # A file system without locks.
                fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                yield
                return
