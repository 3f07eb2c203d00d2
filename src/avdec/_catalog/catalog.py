"""Catalog. The examples read `videos/`, with two videos in each of `cats/` and `dogs/`."""

from __future__ import annotations

import logging
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from avdec._catalog.cells import listed
from avdec._catalog.choices import Choices, Column
from avdec._catalog.rows import Rows
from avdec._catalog.sources import read_rows

Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Any

_log = logging.getLogger("avdec.data")


class Catalog:
    """A list of audio or video files with their labels, from an annotation file as it comes.

    The data sets of `avdec.data`, `avdec.pack.run` and `avdec.preencode.run` take one, and make one
    of any other source. No media is opened. `catalog[row]` is a dict with `path`, and with `label`,
    `start`, `end` and `columns` where the source has them. `one + other` has the rows of both.

    Args:
        source: A folder, a glob or a video. A manifest as CSV, TSV, JSON, JSONL, Parquet or `path
            label` lines, also gzipped. Tar shards. Any of these files at a URL. A list of any of
            them, of (path, label) or of dicts. A DataFrame, an Arrow table or a Hugging Face data
            set, whose media may be bytes.
        root: The folder or URL in which relative paths begin. By default the manifest's.
        path: The column of the paths, or a template over columns, such as "{id}_{start:06}.mp4".
        label: The column of the labels, "folder" for each file's folder, or False for none.
        start, end, duration: The columns that bound a row, in seconds or H:M:S, or False for none.
        split: Take only this one, by the column `split` or by folders such as `train/`.
        classes: The names in order, so that two catalogues number them alike.
        names: The columns of a table that has no header.

    Raises:
        TypeError, ValueError: Something is wrong or in doubt. The message names the row, and the
            argument that settles it.
        OSError: The source cannot be read.

    Example:
        >>> catalog = avdec.Catalog("videos")
        >>> len(catalog), catalog.classes, catalog[3]["label"]
        (4, ['cats', 'dogs'], 1)
    """

    def __init__(
        self,
        source: Source,
        *,
        root: Path | None = None,
        path: str | None = None,
        label: Column = None,
        start: Column = None,
        end: Column = None,
        duration: Column = None,
        split: str | Sequence[str] | None = None,
        classes: Iterable[str] | Mapping[str, Any] | None = None,
        names: Iterable[str] | None = None,
    ) -> None:
        choices = Choices(
            root=root,
            path=path,
            label=label,
            start=start,
            end=end,
            duration=duration,
            split=split,
            classes=classes,
            names=names,
        )
        self._rows = rows_of(source, choices, _log)

    @property
    def classes(self) -> list[str]:
        """The name of each label. Empty where the labels are numbers, or there are none.

        Example:
            >>> avdec.Catalog("videos").classes
            ['cats', 'dogs']
        """
        return list(self._rows.labels.classes) if self._rows.labels else []

    @property
    def labels(self) -> NDArray[Any] | None:
        """Each row's: int64 or float64 (rows,), or for lists float32 (rows, classes). Or None.

        Example:
            >>> avdec.Catalog("videos").labels.tolist()
            [0, 0, 1, 1]
        """
        return self._rows.labels.values(self._rows.label_codes()) if self._rows.labels else None

    def column(self, name: str) -> list[str]:
        """Give each row's text in one of its `columns`, or its "path" or "label".

        Args:
            name: The column's.

        Returns:
            A text for each row, which is "" where it has none.

        Raises:
            KeyError: There is no such column.

        Example:
            >>> avdec.Catalog("videos").column("label")
            ['cats', 'cats', 'dogs', 'dogs']
        """
        rows = self._rows
        if name in rows.column_names:
            return rows.column(name)
        if name == "path":
            return [rows.location(number).path for number in range(len(rows))]
        if name == "label" and rows.labels:
            return list(map(rows.label_text, range(len(rows))))
        raise KeyError(f"there is no column {name!r} among {listed(['path', *rows.column_names])}")

    def select(self, rows: Iterable[int] | Iterable[bool] | slice) -> Catalog:
        """Make a catalogue of some rows. The classes keep their numbers.

        Args:
            rows: Their numbers in the order wanted, a slice, or a bool for each row.

        Returns:
            A new `Catalog`.

        Raises:
            IndexError: A row does not exist, or the bools are not as many as the rows.

        Example:
            >>> catalog = avdec.Catalog("videos")
            >>> catalog.select(catalog.labels == 1).labels.tolist()
            [1, 1]
        """
        chosen: Any = (
            rows
            if isinstance(rows, slice)
            else np.asarray(rows if hasattr(rows, "shape") else list(rows))
        )
        is_empty = not isinstance(chosen, slice) and chosen.size == 0
        return catalog_of(
            _joined([(self._rows, [] if is_empty else np.arange(len(self))[chosen].tolist())])
        )

    def __add__(self, other: Catalog) -> Catalog:
        if not isinstance(other, Catalog):
            return NotImplemented
        return catalog_of(_joined((each._rows, range(len(each))) for each in (self, other)))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, row: int) -> dict[str, Any]:
        number, count = operator.index(row), len(self)
        if not -count <= number < count:
            raise IndexError(f"row {number} is out of range: the catalogue has {count}")
        location, start, end, label, columns, *_ = self._rows[number % count]
        values = {"label": label, "start": start, "end": end, "columns": columns or None}
        return {"path": location.path} | {k: v for k, v in values.items() if v is not None}

    def __repr__(self) -> str:
        return f"<Catalog of {len(self):,} rows and {len(self.classes):,} classes>"


def _joined(parts: Iterable[tuple[Rows, Iterable[int]]]) -> Rows:
    rows = Rows()
    for source, numbers in parts:
        rows.extend_from(source, numbers)
    rows.finish()
    return rows


def catalog_of(rows: Rows) -> Catalog:
    catalog = Catalog.__new__(Catalog)
    catalog._rows = rows
    return catalog


def rows_of(source: Source, choices: Choices, log: logging.Logger) -> Rows:
    """Of a catalogue, or of any source that one takes."""
    parts = source if isinstance(source, list | tuple) and source else [source]
    if not all(isinstance(part, Catalog) for part in parts):
        return read_rows(source, choices, log)
    if given := choices.given():
        raise ValueError(f"a Catalog has been read already, so {given[0]} cannot be given with it")
    if len(parts) == 1:
        return parts[0]._rows  # type: ignore[no-any-return]
    return _joined((part._rows, range(len(part))) for part in parts)
