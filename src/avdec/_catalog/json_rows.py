"""Reads JSON lines and JSON arrays of objects."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from avdec._catalog.cells import Block, as_cell, in_blocks
from avdec._catalog.schema import OTHER, Schema
from avdec._catalog.text import ListError, trim

_BETWEEN_ITEMS = re.compile(r"\s*([,\[]?)\s*")
_ENDING = re.compile(r"[,\[]?\s*\]")
_NESTED = "; if the file is nested JSON, load it yourself and pass a list with a dict for each row"


class _Written(float):
    """It keeps its text, so that the id 1.10 is not 1.1."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"{max(keys, key=keys.count)} is given twice")
    return values


_DECODER = json.JSONDecoder(parse_float=_Written, object_pairs_hook=_object)


def read_objects(path: str, lines: Iterable[str], schema: Schema) -> Iterator[Block]:
    def items() -> Iterator[tuple[int, Any]]:
        for number, text in enumerate(map(trim, lines), 1):
            if text and text[0] != "#":
                value, end = _decode(path, number, text, 0)
                if end < len(text):
                    raise ListError(path, number, "not one JSON object (more follows it)")
                yield number, value

    return _as_blocks(path, items(), schema)


def read_array(path: str, pieces: Iterator[str], schema: Schema) -> Iterator[Block]:
    """Item by item, which gives each its line, and spares the memory of all at once."""

    def items() -> Iterator[tuple[int, Any]]:
        text, at, line, opener = "", 0, 1, "["
        while True:
            gap = _BETWEEN_ITEMS.match(text, at)
            assert gap
            start = gap.end()
            item_line = line + text.count("\n", at, start)
            try:
                if gap[1] != opener:
                    raise ListError(path, item_line, "not one JSON array")
                value, end = _decode(path, item_line, text, start)
            except ListError:
                # The text may end in the middle of the item. Doubling it keeps the retries few.
                if more := _at_least(pieces, len(text) - at):
                    text, at = text[at:] + more, 0
                    continue
                if _ENDING.fullmatch(trim(text[at:])):
                    return
                raise
            yield item_line, {"path": value} if isinstance(value, str) else value
            at, line, opener = end, item_line + text.count("\n", start, end), ","

    return _as_blocks(path, items(), schema)


def _at_least(pieces: Iterator[str], length: int) -> str:
    text = ""
    while len(text) <= length and (piece := next(pieces, "")):
        text += piece
    return text


def _decode(path: str, line: int, text: str, at: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, at)
    except json.JSONDecodeError as error:
        hint = _NESTED if text.rstrip().endswith("{") else ""
        raise ListError(path, line, f"not one JSON object ({error.msg}){hint}") from None
    except RecursionError:
        raise ListError(path, line, "not one JSON object (nested too deeply)") from None
    except ValueError as error:
        raise ListError(path, line, error) from None


def _as_blocks(path: str, items: Iterable[tuple[int, Any]], schema: Schema) -> Iterator[Block]:
    for group in in_blocks(items):
        records = []
        for line, value in group:
            try:
                records.append((line, cells_of(value, schema)))
            except ValueError as error:
                is_nested = isinstance(value, dict) and dict in map(type, value.values())
                raise ListError(
                    path, line, f"{error}{_NESTED * (is_nested and line == 1)}"
                ) from None
        yield Block.of(records)


def cells_of(record: Any, schema: Schema) -> dict[str, str]:
    """By role."""
    if not isinstance(record, dict):
        raise ValueError('not a JSON object such as {"video_path": "a.mp4"}')
    values, cells = list(record.values()), {}
    for role, at in schema.roles(tuple(record)).items():
        value = values[at]
        if type(value) is str:
            cells[role] = trim(value)
        elif isinstance(value, list | dict) and role != "label" and not role.startswith(OTHER):
            raise ValueError(f"{list(record)[at]} must be one string or finite number")
        else:
            cells[role] = as_cell(value)
    return cells
