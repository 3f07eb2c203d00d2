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
    """The list of a dataset's video or audio files, with their labels.

    A catalog reads annotation files in the form in which they are distributed, and opens no media.
    The datasets of `avdec.data`, `avdec.pack.run` and `avdec.preencode.run` accept a catalog, or
    any source from which one can be made.

    `len(catalog)` is the number of rows. `catalog[row]` is a dict with `path`, and with `label`,
    `start`, `end` and `columns` where the source has them. `first + second` is a new catalog with
    the rows of both.

    Args:
        source: A folder, a glob, a media file, a manifest or tar shards. A manifest is CSV, TSV,
            JSON, JSONL or `path label` lines, each of which may be gzipped, or Parquet. A file may
            be a URL. The source can also be a list of any of these, of `(path, label)` pairs or of
            dicts, or a DataFrame, an Arrow table or a Hugging Face dataset. In a list or a table,
            the media may be bytes.
        root: The folder or URL that relative paths start from. The default is the manifest's
            folder, or the working folder for a source in memory.
        path: The column that holds the paths, or a template that builds them from columns, such
            as `"{id}_{start:06}.mp4"`.
        label: The column that holds the labels, `"folder"` to label each file with the name of
            its folder, or `False` for no labels.
        start: The column that holds each row's start time, in seconds or as `[H:]M:S`, or `False`
            to ignore start times.
        end: The column that holds each row's end time, or `False` to ignore end times.
        duration: The column that holds each row's length, in place of `end`, or `False` to ignore
            lengths.
        split: The split to take, or a list of splits. Rows are matched by the column `split`, or
            by folders such as `train/`.
        classes: The class names in order, or a dict from each name to its number. Use it to make
            two catalogs number their classes in the same way.
        names: The column names of a table that has no header.

    Raises:
        TypeError: An argument has the wrong type.
        ValueError: The source is malformed or ambiguous. The message names the row, and the
            argument that settles the question.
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
        """The class names, in the order of their numbers.

        The list is empty if the labels are plain numbers, or if there are no labels.

        Example:
            >>> avdec.Catalog("videos").classes
            ['cats', 'dogs']
        """
        return list(self._rows.labels.classes) if self._rows.labels else []

    @property
    def labels(self) -> NDArray[Any] | None:
        """An array with the label of each row, or `None` if there are no labels.

        Single labels are int64 or float64, with the shape `(rows,)`. Labels that are lists become
        multi-hot float32 vectors, with the shape `(rows, classes)`.

        Example:
            >>> avdec.Catalog("videos").labels.tolist()
            [0, 0, 1, 1]
        """
        return self._rows.labels.values(self._rows.label_codes()) if self._rows.labels else None

    def column(self, name: str) -> list[str]:
        """Return one column as text.

        Args:
            name: A key of the rows' `columns`, or `"path"` or `"label"`.

        Returns:
            A string for each row, which is empty where the row has no value.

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
        """Make a catalog of some of the rows. The classes keep their numbers.

        Args:
            rows: Row numbers in the order that you want, a slice, or a boolean mask.

        Returns:
            A new `Catalog`.

        Raises:
            IndexError: A row does not exist, or the mask's length differs from the catalog's.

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
            raise IndexError(f"row {number} is out of range: the catalog has {count} rows")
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
        raise ValueError(
            f"the source is a Catalog already, so {given[0]} cannot be given with it; "
            f"pass {given[0]}= when you create the Catalog"
        )
    if len(parts) == 1:
        return parts[0]._rows  # type: ignore[no-any-return]
    return _joined((part._rows, range(len(part))) for part in parts)
