"""Reads a manifest, or a file of `path label` lines, into a data set's rows."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from avdec._jobs import manifest
from avdec._jobs.blocks import Block, as_columns
from avdec._jobs.columns import OTHER_COLUMN, squeezed
from avdec._jobs.records import read_blocks
from avdec._jobs.text_file import ListError
from avdec._sources.discovery import VIDEO_SUFFIXES
from avdec.data._labels import RowError
from avdec.data._rows import Rows

_SUFFIX = "|".join(map(re.escape, sorted(VIDEO_SUFFIXES)))
_LABELLED = re.compile(rf"""["']?(.+(?:{_SUFFIX}))["']?[\s,;|]+(.*)""", re.IGNORECASE)
_LIST_HEADER = re.compile(r"(video_?path|video|path)\s+label", re.IGNORECASE)
_KEPT_COLUMNS = ("split", "generator", "id", "cause", "message")

_T = TypeVar("_T")


def is_video(path: str) -> bool:
    return path[path.rfind(".") :].lower() in VIDEO_SUFFIXES


def path_and_label(line: str) -> tuple[str, str]:
    """Both may hold spaces. The label is empty if there is none."""
    path, _, label = line.rpartition(" ")
    if label.isalnum() and is_video(path) and path[0] not in "\"'":  # the usual line, sooner
        return path, label
    if is_video(line) or not (match := _LABELLED.fullmatch(line)):
        return line, ""
    return match[1], match[2].strip("\"' \t,;|")


def add_manifest(rows: Rows, path: str, log: logging.Logger) -> None:
    root = manifest.root_of(path)
    for block in read_blocks(path, log, keeps_other_columns=True):
        if block.columns.keys() == {"path"}:
            block = _with_labels(block)
        try:
            if block.lines:
                _add_block(rows, block, root)
        except RowError as error:
            raise ListError(path, block.lines[error.place], error) from None


def _with_labels(block: Block) -> Block:
    first = int(bool(_LIST_HEADER.fullmatch(block.columns["path"][0])))
    pairs = list(map(path_and_label, block.columns["path"][first:]))
    paths, labels = ([pair[side] for pair in pairs] for side in (0, 1))
    return Block(block.lines[first:], {"path": paths, OTHER_COLUMN + "label": labels})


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
        if key.startswith(OTHER_COLUMN) or key in _KEPT_COLUMNS
    }
    # The objects of a JSONL file may each spell it their own way.
    spellings = [others.pop(name) for name in list(others) if squeezed(name) == "label"]
    rows.extend(
        columns["path"],
        spellings[0] if len(spellings) == 1 else list(map(" ".join, _filled(spellings))),
        others,
        times=[(start or 0, end or math.inf) for start, end in times],
        root=root if is_as_meant else None,
    )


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
