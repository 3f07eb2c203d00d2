"""The listing of every row that a folder was asked to hold, and of the copy that each is true of.

A row is in the manifest only while its copy is the one that was made for it:

1. Before any work, a run lists its rows. Those that are new or changed are pending, and no copy is
   known for them. If the manifest could become untrue, it is removed first.
2. When the run finishes, it notes for each copy that it wrote or kept what that was made from.
3. It writes the manifest from the rows whose copies are as noted, unless other parts are pending.

A worker also removes the manifest before it replaces a copy, whose dimensions that states.

So a run may be killed anywhere. At worst there is no manifest until it is resumed.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Iterator, Set
from typing import IO, Any

from avdec._catalog import packed
from avdec._catalog.labels import Labels, Vocabulary
from avdec._catalog.paths import as_file_name, as_text
from avdec._jobs.layout import Cut
from avdec.pack._dimensions import Dimensions, from_json
from avdec.pack._folder import Folder

ANY_SOURCE = "any"  # Version 1 did not note which.
_MOST_SOURCES = 4


@dataclasses.dataclass(slots=True)
class Copy:
    sources: list[str]  # Where its source has been found, the latest last.
    cut: Cut
    made_from: str | None = None  # The identity of the source, once the copy is known to be there.
    pending_parts: int = 0  # Of the run that has listed it, until one has tried it.
    dimensions: Dimensions | None = None


@dataclasses.dataclass
class Listing:
    # Entries, with their cells as JSON. Several rows may share a copy, as captions do.
    rows: list[tuple[str, str]] = dataclasses.field(default_factory=list)
    copies: dict[str, Copy] = dataclasses.field(default_factory=dict)  # By entry.
    vocabulary: Vocabulary = Vocabulary()  # noqa: RUF009
    settings: dict[str, Any] | None = None
    has_renamed_columns: bool = False  # Since version 1 was read, whose manifest has the old names.

    @classmethod
    def read(cls, folder: str) -> Listing:
        header = packed.read_header(folder)
        if header is None:
            return cls()
        listing = cls(vocabulary=header.vocabulary, settings=header.settings)
        classes = []
        try:
            for row in itertools.islice(packed.read_listing(folder), 1, None):
                entry, (start, end) = as_file_name(row["entry"]), row["cut"]
                cells = row["columns"]
                if header.version == 1:
                    cells = packed.set_aside(cells)
                    listing.has_renamed_columns |= cells != row["columns"]
                listing.rows.append((entry, json.dumps(cells)))
                classes.append(row.get("folder_class"))
                sources = list(map(as_file_name, row.get("sources", [])))
                known = row.get("made_from", ANY_SOURCE), row.get("pending_parts", 0)
                copy = listing.copies[entry] = Copy(sources, (start, end), *known)
                if dimensions := row.get("dimensions"):
                    copy.dimensions = from_json(dimensions)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{folder}/{packed.LISTING_NAME} is damaged: {error!r}") from None
        if all(classes):  # In version 1, subfolders were the labels if every video was in one.
            labelled = zip(listing.rows, classes, strict=True)
            listing.rows = [(entry, json.dumps({"label": name})) for (entry, _), name in labelled]
        return listing

    def write(self, folder: Folder) -> None:
        header = packed.Header(folder.has_shards, self.vocabulary, self.settings)

        def write(file: IO[bytes]) -> None:
            file.write(json.dumps(header.to_json()).encode() + b"\n")
            for entry, cells in self.rows:
                copy = self.copies[entry]
                row = {field.name: getattr(copy, field.name) for field in dataclasses.fields(copy)}
                row["sources"] = list(map(as_text, copy.sources))
                row["dimensions"] = copy.dimensions and copy.dimensions._asdict()
                line = {"entry": as_text(entry), **row, "columns": json.loads(cells)}
                file.write(json.dumps(line).encode() + b"\n")

        folder.publish(os.path.join(folder.path, packed.LISTING_NAME), write)

    def merged(self, wanted: Listing, dropped: Set[str], parts: int) -> Listing:
        """A copy that is listed again has only its new rows, unless those say nothing.

        Raises ValueError if the labels do not go together.
        """
        old_cells, new_cells = self._cells_by_entry(), wanted._cells_by_entry()
        copies = {entry: copy for entry, copy in self.copies.items() if entry not in dropped}
        renewed = set()
        for entry, new in wanted.copies.items():
            old = copies.get(entry)
            is_same_work = old is not None and old.cut == new.cut and self._has_source(entry, new)
            if not (is_same_work and set(new_cells[entry]) <= {"{}"}):
                renewed.add(entry)
            sources = [
                s for s in (old.sources if old and is_same_work else ()) if s not in new.sources
            ]
            sources = (sources + new.sources)[-_MOST_SOURCES:]
            if (
                old
                and is_same_work
                and (entry not in renewed or _say_the_same(old_cells[entry], new_cells[entry]))
            ):
                copies[entry] = dataclasses.replace(old, sources=sources)
            else:
                copies[entry] = Copy(sources, new.cut, None, parts, old.dimensions if old else None)
        kept = [row for row in self.rows if row[0] in copies and row[0] not in renewed]
        rows = kept + [row for row in wanted.rows if row[0] in renewed]
        rows += [
            (entry, "{}") for entry in wanted.copies if entry in renewed and not new_cells[entry]
        ]
        earlier = self.vocabulary._replace(absent_labels=()) if kept else Vocabulary()
        return Listing(
            rows,
            copies,
            _checked_vocabulary(rows, earlier.joined(wanted.vocabulary)),
            wanted.settings,
        )

    def _has_source(self, entry: str, new: Copy) -> bool:
        """A new copy has an identity if `_conflicts` has found the old one's content in it."""
        old = self.copies[entry]
        return not set(new.sources).isdisjoint(old.sources) or new.made_from is not None

    def _cells_by_entry(self) -> defaultdict[str, list[str]]:
        cells: defaultdict[str, list[str]] = defaultdict(list)
        for entry, row in self.rows:
            cells[entry].append(row)
        return cells

    def outdates(self, earlier: Listing) -> bool:
        """Whether a manifest of that one could be untrue, or taken for all of a job array."""
        now = (self.copies.get(entry) for entry, copy in earlier.copies.items() if copy.made_from)
        is_true = all(copy and copy.made_from for copy in now) and not earlier.has_renamed_columns
        return self.awaits_parts or not is_true

    @property
    def awaits_parts(self) -> bool:
        return any(copy.pending_parts > 1 for copy in self.copies.values())


def _say_the_same(ones: list[str], others: list[str]) -> bool:
    def filled(rows: list[str]) -> list[dict[str, str]]:
        return [{name: cell for name, cell in json.loads(row).items() if cell} for row in rows]

    return ones == others or filled(ones) == filled(others)


def _checked_vocabulary(rows: list[tuple[str, str]], vocabulary: Vocabulary) -> Vocabulary:
    """What is packed must load."""
    examples = {json.loads(cells).get("label", ""): entry for entry, cells in rows}
    unlabelled = examples.pop("", None)
    if not examples:
        return Vocabulary()
    if unlabelled is not None:
        raise ValueError(
            f"{unlabelled} would have no label, but {next(iter(examples.values()))} has one; "
            "use a folder or a manifest that labels every source, or use another output folder"
        )
    Labels(list(examples), vocabulary)
    return vocabulary._replace(absent_labels=tuple(sorted({*examples, *vocabulary.absent_labels})))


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
