"""Reads a manifest, or a file of `path label` lines, into a data set's rows."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from urllib.parse import unquote

from avdec._jobs import manifest
from avdec._jobs.blocks import Block, as_columns
from avdec._jobs.columns import OTHER_COLUMN, TEXT_COLUMNS, squeezed
from avdec._jobs.labelled_lists import read_whole_blocks
from avdec._jobs.packed import MANIFEST_NAME, TAR_COLUMNS, read_header
from avdec._jobs.text_file import ListError
from avdec.data._labels import RowError
from avdec.data._rows import Member, Rows

_T = TypeVar("_T")


def add_manifest(rows: Rows, path: str, log: logging.Logger) -> None:
    root = manifest.root_of(path)
    if os.path.basename(path) == MANIFEST_NAME and (header := read_header(root)):
        rows.labels.expect(header.folder_classes, header.labels)
    for block in read_whole_blocks(path, log):
        try:
            if block.lines:
                _add_block(rows, block, root)
        except RowError as error:
            raise ListError(path, block.lines[error.place], error) from None


def _add_block(rows: Rows, block: Block, root: str) -> None:
    columns, blanks = block.columns, [""] * len(block.lines)
    is_as_meant = manifest.are_as_meant(columns)
    if not is_as_meant:
        columns = columns | as_columns(_for_each(lambda r: _located(r[1], root), block.records()))

    times = []
    if "video_start" in columns or "video_end" in columns:
        starts, ends = columns.get("video_start", blanks), columns.get("video_end", blanks)
        times = _for_each(manifest.time_range, starts, ends)
    others = {
        key.removeprefix(OTHER_COLUMN): values
        for key, values in columns.items()
        if key.startswith(OTHER_COLUMN) or key in TEXT_COLUMNS
    }
    paths, members = columns["path"], []
    if others.keys() >= set(TAR_COLUMNS):
        tars, offsets, lengths = (others.pop(name) for name in TAR_COLUMNS)
        names = [path.removeprefix(os.path.join(root, "")) for path in paths]
        members = _for_each(_member, names, offsets, lengths)
        paths = [f"{manifest.absolute(t, root)}/{n}" for t, n in zip(tars, names, strict=True)]
    if "percent_encoded" in columns:
        others = {unquote(name): values for name, values in others.items()}
    # The objects of a JSONL file may each spell it their own way.
    spellings = [others.pop(name) for name in list(others) if squeezed(name) == "label"]
    rows.extend(
        paths,
        spellings[0] if len(spellings) == 1 else list(map(" ".join, _filled(spellings))),
        others,
        times=[(start or 0, end or math.inf) for start, end in times],
        members=members,
        root=root if is_as_meant and not members else None,
    )


def _member(name: str, offset: str, length: str) -> Member:
    if not all(text.isdecimal() and len(text) < 19 for text in (offset, length)):
        raise ValueError(f"tar_offset {offset!r} and tar_length {length!r} must be whole numbers")
    return Member(len(name), int(offset), int(length))


def _located(record: dict[str, str], root: str) -> dict[str, str]:
    video, record = manifest.locate(record, root)
    return record | {"path": video}


def _filled(columns: list[list[str]]) -> Iterable[Iterable[str]]:
    """Each row's cells that are not empty."""
    return (filter(None, cells) for cells in zip(*columns, strict=True))


def _for_each(function: Callable[..., _T], *columns: Iterable[Any]) -> list[_T]:
    results: list[_T] = []
    try:
        results.extend(map(function, *columns))
    except ValueError as error:
        raise RowError(len(results), error) from None
    return results
