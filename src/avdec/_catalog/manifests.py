"""Splits a manifest into blocks of cells. Its content tells JSON, a table and a list apart."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from avdec._catalog import common_voice
from avdec._catalog.cells import Block, in_blocks, listed, shown
from avdec._catalog.files import MEDIA_SUFFIX
from avdec._catalog.json_rows import read_array, read_objects
from avdec._catalog.lines import read_lines
from avdec._catalog.paths import plain_path
from avdec._catalog.schema import Schema, squeezed
from avdec._catalog.text import OPENS_ARRAY, ListError, trim, trim_all

_DELIMITERS = ",\t;|"
_MAX_TITLE_LINES = 100
_NAMES_MEDIA = re.compile(rf"""[^\s*]{MEDIA_SUFFIX}["'\s]*(?:[,\t;|]|$)""", re.IGNORECASE)
_OPENS_OBJECT = re.compile(r'\{\s*(["\'}]|$)')


def read_blocks(
    path: str, text: Iterable[str], schema: Schema, names: Sequence[str] | None = None
) -> Iterator[Block]:
    """`names` are the columns of a table that has no header."""
    lines = iter(text)
    head: list[str] = []
    for line in lines:
        head.append(line)
        if not line.startswith("#") and (_NAMES_MEDIA.search(line) or line.startswith(("[", "{"))):
            break
        if trim(line) and len(head) >= _MAX_TITLE_LINES:
            break
    first = next((text for text in map(trim, head) if text and text[0] != "#"), "")
    if OPENS_ARRAY.match(first):
        return read_array(path, chain(head, lines), schema)
    if _OPENS_OBJECT.match(first) or re.search(
        r"\.(jsonl|ndjson)(\.gz)?$", plain_path(path).lower()
    ):
        return read_objects(path, chain(head, lines), schema)
    if names:
        delimiter = _delimiter_for(names, [*filter(trim, head)][-1] if first else "")
        return _read_table(path, chain(head, lines), 1, delimiter, schema, names)
    header = _find_header(head, schema)
    if header is None:
        return _read_headless(path, head, lines, schema)
    position, delimiter = header
    body = chain(head[position:], lines)
    if not delimiter and not schema.template:
        next(body)
        return read_lines(path, body, position + 2)
    return _read_table(path, body, position + 1, delimiter or "\t", schema, None)


def _find_header(lines: Sequence[str], schema: Schema) -> tuple[int, str] | None:
    """The place and delimiter of the line that names the most columns. Above it is a title."""
    best, best_score = None, (0, True)
    for position, line in enumerate(lines):
        if _NAMES_MEDIA.search(line):
            continue
        for delimiter in (*(mark for mark in _DELIMITERS if mark in line), ""):
            cells = line.split(delimiter) if delimiter else [line]
            score = (schema.score(cells), sum(bool(trim(cell)) for cell in cells) > 1)
            if score > best_score:
                best, best_score = (position, delimiter), score
    return best


def _read_headless(
    path: str, head: list[str], lines: Iterator[str], schema: Schema
) -> Iterator[Block]:
    if schema.needs_header and any(map(trim, head)):
        first = next(filter(None, map(trim, head)))
        raise ListError(
            path,
            1,
            f"{shown(first)} is not a header with the columns that you named; "
            "give names= if the file has no header",
        )
    return read_lines(path, chain(head, lines), 1)


def _delimiter_for(names: Sequence[str], line: str) -> str:
    """The one that gives the line as many cells as there are names, or else the nearest number."""

    def misfit(delimiter: str) -> int:
        cells = next(csv.reader([trim(line)], delimiter=delimiter, skipinitialspace=True), [])
        return (
            abs(len(cells) - len(names)) if len(cells) > 1 or len(names) == 1 else len(names) + 999
        )

    return min(_DELIMITERS + " ", key=misfit)


def _read_table(
    path: str,
    lines: Iterable[str],
    first_line: int,
    delimiter: str,
    schema: Schema,
    names: Sequence[str] | None,
) -> Iterator[Block]:
    lines = iter(lines)
    first = next(lines, "")
    lines = chain([first], lines)
    if common_voice.is_header(first):
        rows = common_voice.read_rows(lines, first_line)
    else:
        trimmed = map(trim, lines) if delimiter == " " else lines
        rows = _read_rows(path, trimmed, first_line, delimiter)
    header = list(names) if names else trim_all(next(rows)[1])
    waiting: list[tuple[int, list[str]]] = []

    def block() -> Block:
        numbers, cells = [number for number, _ in waiting], [row for _, row in waiting]
        waiting.clear()
        return Block(
            numbers, {role: trim_all(row[at] for row in cells) for role, at in roles.items()}
        )

    roles = _roles(path, first_line, schema, header)
    for group in in_blocks(rows):
        path_at, width, known = roles.get("path", 0), len(header), _names_in(header)
        for number, row in group:
            # Nearly every row is whole, and is told from a header or a blank row by one cell.
            is_whole = len(row) == width and header[-1] and "#" not in row[0]
            if not (is_whole and ("." in row[path_at] or squeezed(row[0]) not in ("", *known))):
                row = trim_all(row)
                if not any(row) or _is_comment(row, path_at):
                    continue
                if _names_in(row) == known:  # Two files were joined.
                    yield block()
                    header, roles = row, _roles(path, number, schema, row)
                    path_at, width = roles.get("path", 0), len(header)
                    continue
                _check_width(path, number, row, header, delimiter, bool(names))
                row += [""] * (width - len(row))
            waiting.append((number, row))
        yield block()


def _roles(path: str, line: int, schema: Schema, names: Sequence[str]) -> dict[str, int]:
    try:
        return schema.roles(names)
    except ValueError as error:
        raise ListError(path, line, error) from None


def _check_width(
    path: str, line: int, row: list[str], header: list[str], delimiter: str, has_names: bool
) -> None:
    """Cells past the last named one are the end of a value that was split."""
    count, width = (max(at + 1 for at, cell in enumerate(cells) if cell) for cells in (row, header))
    if has_names and (count > len(header) or len(row) < width):
        raise ListError(path, line, f"{count} values, but names= has {len(header)}: {listed(row)}")
    if count > width and not has_names:
        raise ListError(
            path,
            line,
            f"{count} values under a header of {width}; "
            f"a value that holds {delimiter!r} needs double quotes around it",
        )


def _read_rows(
    path: str, lines: Iterable[str], first_line: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = first_line
    try:
        for row in reader:
            following = first_line + reader.line_num
            if following > number + 1 and any(map(_swallows_rows, row)):
                raise csv.Error("a value runs on over the rows below it")
            yield number, row
            number = following
    except csv.Error as error:
        hint = 'is a double quote unclosed? Inside quotes, write one as ""'
        raise ListError(path, number, f"{error}; {hint}") from None


def _names_in(row: Sequence[str]) -> list[str]:
    return sorted(squeezed(cell) for cell in row if cell)


def _is_comment(row: Sequence[str], path_at: int) -> bool:
    """A file's name or a caption may begin with "#" too."""
    video = row[path_at] if path_at < len(row) else ""
    return row[0][:1] == "#" and (video[:2] == "# " or not _NAMES_MEDIA.search(video))


def _swallows_rows(cell: str) -> bool:
    return any(map(_NAMES_MEDIA.search, cell.splitlines()[1:]))
