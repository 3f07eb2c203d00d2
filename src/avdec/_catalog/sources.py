"""Tells what kind of source it has been given, and lists its rows. No media is opened."""

from __future__ import annotations

import errno
import glob
import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from avdec._base.url_secrets import hiding_secrets, without_secrets
from avdec._catalog import arrow
from avdec._catalog.builder import Builder
from avdec._catalog.cells import Block, as_cell, in_blocks, listed, shown
from avdec._catalog.choices import Choices
from avdec._catalog.files import MEDIA_SUFFIXES, VIDEO_SUFFIXES, for_their_sound
from avdec._catalog.folders import add_folder, is_cached_video
from avdec._catalog.json_rows import cells_of
from avdec._catalog.lines import path_and_label
from avdec._catalog.paths import absolute, folder_of, suffix_of
from avdec._catalog.rows import Origin, Rows
from avdec._catalog.schema import OTHER, Schema
from avdec._catalog.shards import add_remote_shards, add_shard, has_shard_name, is_tar
from avdec._catalog.tables import add_packed, add_table_file, is_packed
from avdec._catalog.text import is_text
from avdec._sources.remote import is_url

_NUMBERED = re.compile(r"(.*)\{(\d{1,9})\.\.(\d{1,9})\}(.*)", re.DOTALL)
_WILDCARD = re.compile(r"[*?[]|\{\d+\.\.\d+\}")
_MOST_PARTS = 10**6
_HEAD_BYTES = 512
_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".gz"})
_TABLE_SUFFIXES |= {".txt", ".lst", ".list"}
# Not text: the reader of manifests says what to do with them.
_REFUSED_SUFFIXES = frozenset({".xlsx", ".xls", ".ods", ".zst", ".zip"})
_BYTES = (bytes, bytearray, memoryview)


def read_rows(source: Any, choices: Choices, log: logging.Logger) -> Rows:
    """Raises ValueError for what is wrong with the source, and OSError if it cannot be read."""
    builder = Builder(choices, log)
    with hiding_secrets(source, choices.root):
        add_source(builder, source)
        return builder.finish(name_of(source))


def name_of(source: Any) -> str:
    paths = source if isinstance(source, list) and 0 < len(source) < 4 else [source]
    are_paths = all(isinstance(path, str | os.PathLike) for path in paths)
    return (
        ", ".join(without_secrets(os.fspath(path)) for path in paths) if are_paths else "the source"
    )


def add_source(builder: Builder, source: Any, constants: dict[str, str] | None = None) -> None:
    root = builder.choices.root or os.getcwd()
    if isinstance(source, str | os.PathLike):
        _add_pattern(builder, os.fsdecode(source))
    elif isinstance(source, Mapping) and source and all(map(arrow.is_table, source.values())):
        _add_splits(builder, source)
    elif arrow.is_table(source):
        arrow.add_arrow(builder, source, root, constants or {})
    elif isinstance(source, Mapping) or hasattr(source, "columns"):
        _add_items(builder, _as_records(source), root)
    elif isinstance(source, Iterable) and not isinstance(source, _BYTES):
        _add_items(builder, source, root)
    else:
        raise TypeError(f"source must be a path, a list or a table, not {type(source).__name__}")


def _add_splits(builder: Builder, tables: Mapping[str, Any]) -> None:
    asked = builder.choices.split or (list(tables) if len(tables) == 1 else [])
    if not asked or not tables.keys() >= set(asked):
        raise ValueError(f"the source has the splits {listed(tables)}; choose one with split=")
    for name in asked:
        add_source(builder, tables[name], {OTHER + "split": name} if builder.choices.split else {})


def _as_records(table: Any) -> Iterator[dict[str, Any]]:
    """Of a DataFrame, or of a dict of columns."""
    columns = {}
    for name in table if isinstance(table, Mapping) else table.columns:
        cells = table[name]
        if isinstance(cells, (str, Mapping, *_BYTES)) or not hasattr(cells, "__len__"):
            raise TypeError(
                f"a dict as the source needs a list for each column, and {shown(name)} has none"
            )
        is_pandas = hasattr(cells, "isna")  # which has several values for none
        columns[str(name)] = cells.astype(object).where(~cells.isna(), None) if is_pandas else cells
    if len(set(map(len, columns.values()))) > 1:
        raise ValueError("the source's columns differ in length")
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def _add_patterns(builder: Builder, patterns: Iterable[str]) -> None:
    def is_remote_shard(pattern: str) -> bool:
        return is_url(pattern) and has_shard_name(pattern) and not _NUMBERED.fullmatch(pattern)

    for are_remote_shards, run in itertools.groupby(patterns, is_remote_shard):
        if are_remote_shards:
            add_remote_shards(builder, run)
        else:
            for pattern in run:
                _add_pattern(builder, pattern)


def _add_pattern(builder: Builder, pattern: str) -> None:
    if os.path.lexists(pattern):
        _add_path(builder, pattern)
    elif numbered := _NUMBERED.fullmatch(pattern):
        head, first, last, tail = numbered.groups()
        if int(last) - int(first) >= _MOST_PARTS:
            raise ValueError(f"{pattern} names more than {_MOST_PARTS} files")
        numbers = range(int(first), int(last) + 1)
        _add_patterns(builder, (f"{head}{number:0{len(first)}}{tail}" for number in numbers))
    elif is_url(pattern):
        _add_path(builder, pattern)
    else:
        fixed = itertools.takewhile(lambda part: glob.escape(part) == part, pattern.split("/"))
        root = absolute("".join(f"{part}/" for part in fixed))
        for path in _matches(pattern, builder.choices):
            _add_path(builder, path, root)


def _matches(pattern: str, choices: Choices) -> list[str]:
    """A glob's files of the first kind that it has any of, or else its folders."""
    matches = sorted(glob.iglob(pattern, recursive=True))
    if not matches:
        raise FileNotFoundError(errno.ENOENT, "No such file or folder", pattern)
    files = [path for path in matches if not os.path.isdir(path) and not is_cached_video(path)]
    media = [path for path in files if suffix_of(path) in MEDIA_SUFFIXES]
    if choices.is_for_sound:
        media = for_their_sound(media)
    elif not choices.takes_all_media:
        media = [path for path in media if suffix_of(path) in VIDEO_SUFFIXES] or media
    tables = _TABLE_SUFFIXES - {".json"}, {".json"}
    kinds = [
        [*filter(has_shard_name, files)],
        media,
        *([path for path in files if suffix_of(path) in kind] for kind in tables),
    ]
    return next(filter(None, kinds), None) or list(filter(os.path.isdir, matches))


def _add_path(builder: Builder, path: str, root: str | None = None) -> None:
    """`root` is where the glob that has found it begins."""
    whole = path if is_url(path) else absolute(path)
    if os.path.isdir(path):
        if is_packed(path) and not builder.choices.takes_all_media:
            add_packed(builder, whole, within=root or whole)
        else:
            add_folder(builder, whole, root)
    elif (kind := _kind_of(path)) == "shard":
        add_shard(builder, whole, root)
    elif kind == "table":
        add_table_file(builder, path)
    else:
        origin = Origin(
            "file",
            "the files",
            folder_of(whole) if is_url(path) else root or os.path.dirname(whole),
            True,
        )
        builder.add(origin, Block([0], {"path": [whole]}))


def _kind_of(path: str) -> str:
    if has_shard_name(path):
        return "shard"
    if suffix_of(path) in _TABLE_SUFFIXES | _REFUSED_SUFFIXES:
        return "table"
    if suffix_of(path) in MEDIA_SUFFIXES or is_url(path):
        return "media"
    if not os.path.isfile(path):  # A pipe can be read only once.
        return "table"
    with open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
    return "shard" if is_tar(head) else "table" if head and is_text(head) else "media"


def _add_items(builder: Builder, items: Iterable[Any], root: str) -> None:
    schema, embedded = Schema(builder.choices), _ListCells()
    origins = {False: Origin("list", "source", root)}
    origins[True] = origins[False]._replace(read_cell=embedded)

    def parsed() -> Iterator[tuple[int, Any]]:
        for number, item in enumerate(items):
            try:
                if found := _parse(builder.choices, schema, item, number, embedded):
                    yield number, found
            except ValueError as error:
                raise origins[False].error(number, "", error) from None

    def kind(pair: tuple[int, Any]) -> bool | None:
        return None if isinstance(pair[1], str) else pair[0] in embedded.cells

    for is_embedded, run in itertools.groupby(parsed(), kind):
        for records in in_blocks(run):
            if is_embedded is None:
                _add_patterns(builder, (pattern for _, pattern in records))
            else:
                builder.add(origins[is_embedded], Block.of(records), schema.template)


def _parse(
    choices: Choices, schema: Schema, item: Any, number: int, embedded: _ListCells
) -> dict[str, str] | str:
    """An item's cells, or the name of something that lists rows itself."""
    if isinstance(item, str | os.PathLike):
        is_line = isinstance(item, str) and not (choices.is_command and os.path.lexists(item))
        path, label = path_and_label(item.strip()) if is_line else (os.fsdecode(item), "")  # type: ignore[union-attr]
        # In a data set, a missing video is a bad file like any other.
        is_row = suffix_of(path) in MEDIA_SUFFIXES and not choices.is_command
        is_row = is_row and not (
            _WILDCARD.search(path) and not is_url(path) and glob.glob(path, recursive=True)
        )
        return {"path": path, "label": label} if label or is_row else path
    if isinstance(item, _BYTES):
        item = {"path": item}
    elif isinstance(item, tuple | list) and len(item) == len(choices.names or "ab"):
        item = dict(zip(choices.names or ("path", "label"), item, strict=True))
        if not isinstance(label := item.get("label"), str) and as_cell(label) in ("true", "false"):
            item["label"] = int(bool(label))
    elif not isinstance(item, Mapping):
        raise TypeError(f"source[{number}] is not a path, a (path, label) or a dict: {shown(item)}")
    record = {str(key): value for key, value in item.items()}
    key = list(record)[schema.roles(tuple(record)).get("path", 0)]
    data, name = record[key], None
    if isinstance(data, Mapping) and "bytes" in data:  # as Hugging Face has it
        data, name = data["bytes"], data.get("path")
        record[key] = name
    if isinstance(data, _BYTES):
        embedded.cells[number] = bytes(data)
        record[key] = name or Origin("list", "source", "").name_for(number)
    return cells_of(record, schema)


class _ListCells:
    def __init__(self) -> None:
        self.cells: dict[int, bytes] = {}

    def __call__(self, number: int) -> bytes:
        return self.cells[number]
