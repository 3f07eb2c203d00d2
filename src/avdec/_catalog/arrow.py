"""Reads Parquet files, Arrow tables and Hugging Face data sets, whose cells may hold media."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from avdec._catalog.builder import Builder
from avdec._catalog.cells import Block, as_cell
from avdec._catalog.labels import Vocabulary
from avdec._catalog.location import check_version, open_file
from avdec._catalog.rows import Origin
from avdec._catalog.schema import Schema, squeezed
from avdec._catalog.text import trim

_BATCH_ROWS = 1024
_BUFFER_BYTES = 1 << 20  # or else a whole row group is read at once


def is_table(source: Any) -> bool:
    return hasattr(source, "column_names") and (
        hasattr(source, "schema") or hasattr(source, "with_format")
    )


def add_arrow(builder: Builder, table: Any, root: str, constants: dict[str, str]) -> None:
    """`constants` are cells for each row that lacks them."""
    if not hasattr(table, "__len__"):
        raise TypeError("a streamed dataset cannot be indexed by row; load it without streaming")
    is_hugging_face = hasattr(table, "with_format")
    table = table.with_format("arrow") if is_hugging_face else table
    schema = table.features.arrow_schema if is_hugging_face else table.schema
    origin = Origin("list", "source", root)
    media = _media_column(builder, schema, origin)
    if media:
        column = table.select_columns([media]) if is_hugging_face else table.select([media])
        origin = origin._replace(read_cell=_TableCells(column))
    batches = (table[at : at + _BATCH_ROWS] for at in range(0, len(table), _BATCH_ROWS))
    template = Schema(builder.choices).template
    for block in _blocks(builder, origin, schema, media, batches):
        builder.add(origin, block.with_constants(constants), template)


def read_parquet(builder: Builder, path: str, origin: Origin) -> tuple[Origin, Iterator[Block]]:
    table, version = _open_parquet(path)
    schema = table.schema_arrow
    origin = origin._replace(kind="list")
    media = _media_column(builder, schema, origin)
    if media:
        origin = origin._replace(read_cell=_ParquetCells(path, media, version))
    # The bytes stay on the disk.
    names = [name for name in schema.names if name != media]
    if media and "path" in _field_names(schema.field(media).type):
        names.append(f"{media}.path")
    batches = table.iter_batches(_BATCH_ROWS, columns=names, use_threads=False)
    return origin, _blocks(builder, origin, schema, media, batches)


def parquet_columns(path: str) -> list[str]:
    return list(_open_parquet(path)[0].schema_arrow.names)


def _open_parquet(path: str) -> tuple[Any, str | None]:
    """With its version."""
    try:
        import pyarrow.parquet
    except ModuleNotFoundError:
        cause = 'reading Parquet needs avdec\'s "parquet" extra, or: pip install pyarrow'
        raise ModuleNotFoundError(cause, name="pyarrow") from None
    file, version = open_file(path)
    try:
        table = pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    except pyarrow.ArrowInvalid as error:
        raise ValueError(f"{path} is not a complete Parquet file: {error}") from None
    return table, version


def _field_names(kind: Any) -> list[str]:
    return [field.name for field in kind] if str(kind).startswith("struct") else []


def _holds_bytes(kind: Any) -> bool:
    return "binary" in str(kind).partition("<")[0] or "bytes" in _field_names(kind)


def _media_column(builder: Builder, schema: Any, origin: Origin) -> str | None:
    """The one that holds the media, as bytes or as Hugging Face's struct of bytes and path."""
    names = [field.name for field in schema if _holds_bytes(field.type)]
    if builder.choices.path:
        return builder.choices.path if builder.choices.path in names else None
    usual = [name for name in names if squeezed(name) in ("video", "audio")]
    if usual:
        return str(sorted(usual, key=squeezed)[0 if builder.choices.is_for_sound else -1])
    if Schema(builder.choices).score(schema.names) or not names:
        return None
    if len(names) > 1:
        raise ValueError(
            f"{origin.name} has bytes in the columns {' and '.join(names)}; "
            "name the column of the media with path="
        )
    return str(names[0])


def _blocks(
    builder: Builder, origin: Origin, schema: Any, media: str | None, batches: Iterable[Any]
) -> Iterator[Block]:
    names = [f.name for f in schema if f.name == media or not _holds_bytes(f.type)]
    choices = dataclasses.replace(builder.choices, path=media) if media else builder.choices
    try:
        roles = Schema(choices).roles(names)
    except ValueError as error:
        raise ValueError(f"{origin.name}: {error}") from None
    classes = _class_names(schema, names[roles["label"]]) if "label" in roles else []
    if classes:
        builder.declare(Vocabulary(tuple(classes), is_ordered=True))
    first = 0
    for batch in batches:
        lines = range(first, first := first + batch.num_rows)
        columns = {}
        for role, at in roles.items():
            if media and names[at] == media:
                columns[role] = _media_names(batch, media, origin, lines)
            else:
                values = batch.column(names[at]).to_pylist()
                if role == "label" and classes:
                    values = [_named(value, classes) for value in values]
                columns[role] = [trim(as_cell(value)) for value in values]
        yield Block(lines, columns)


def _media_names(batch: Any, media: str, origin: Origin, lines: range) -> list[str]:
    has_paths = media in batch.schema.names and "path" in _field_names(batch.column(media).type)
    paths = [None] * len(lines)
    if has_paths:
        import pyarrow.compute

        paths = pyarrow.compute.struct_field(batch.column(media), "path").to_pylist()
    return [path or origin.name_for(line) for path, line in zip(paths, lines, strict=True)]


def _class_names(schema: Any, column: str) -> list[str]:
    """Hugging Face keeps those of a ClassLabel, or of a list of them, in the schema's notes."""
    notes = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    feature = notes.get("info", {}).get("features", {}).get(column, {})
    feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
    return list(feature.get("names", ()))


def _named(value: Any, classes: Sequence[str]) -> Any:
    """A split without labels has -1 for each."""
    if isinstance(value, list):
        return [_named(item, classes) for item in value]
    return None if value in (None, -1) else classes[value] if 0 <= value < len(classes) else value


def _bytes_in(cell: Any) -> bytes | None:
    value = cell.as_py()
    return value["bytes"] if isinstance(value, dict) else value  # type: ignore[no-any-return]


class _TableCells:
    def __init__(self, column: Any) -> None:
        self._column = column  # as a table of its own

    def __call__(self, row: int) -> bytes | None:
        return _bytes_in(self._column[row : row + 1].column(0)[0])


@dataclasses.dataclass(frozen=True)
class _ParquetCells:
    path: str
    column: str
    version: str | None

    def __call__(self, row: int) -> bytes | None:
        ends = _group_ends(self)
        group = int(np.searchsorted(ends, row, "right"))
        return _bytes_in(_read_group(self, group)[row - ends[group]])


@functools.lru_cache(maxsize=4096)
def _group_ends(cells: _ParquetCells) -> list[int]:
    facts = _open_parquet(cells.path)[0].metadata
    return np.cumsum([facts.row_group(n).num_rows for n in range(facts.num_row_groups)]).tolist()  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=2)
def _read_group(cells: _ParquetCells, group: int) -> Any:
    """Parquet gives no less than a row group's column."""
    table, version = _open_parquet(cells.path)
    check_version(version, cells.version, cells.path)
    return table.read_row_group(group, [cells.column], use_threads=False).column(0)
