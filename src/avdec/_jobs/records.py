"""Splits a manifest into records, telling JSONL, a table and a plain list apart by content."""

from __future__ import annotations

import csv
import functools
import json
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from avdec._jobs.text_file import ListError, read_lines, trim
from avdec._sources.discovery import MEDIA_SUFFIXES

# A line number, and the values that are not empty by column. Every path column is called "path".
Record: TypeAlias = tuple[int, dict[str, str]]

# Comes before the name of a column that avdec has no use for itself. Its empty values are kept.
OTHER_COLUMN = "+"

_PATH_COLUMNS = ("video_path", "video", "path")
_TIME_COLUMNS = ("video_start", "video_end")
# A failure list has the last three.
_OTHER_COLUMNS = ("split", "generator", "id", "cause", "message", "percent_encoded")
_COLUMNS = {name.replace("_", ""): name for name in _PATH_COLUMNS + _TIME_COLUMNS + _OTHER_COLUMNS}
_COLUMNS |= {
    name.replace("_", "") + unit: name
    for name in _TIME_COLUMNS
    for unit in ("s", "sec", "secs", "seconds")
}
_DELIMITERS = ",\t;|"
_MAX_TITLE_LINES = 100
_SUFFIX = "(?:" + "|".join(map(re.escape, sorted(MEDIA_SUFFIXES))) + ")"
_NAMES_MEDIA = re.compile(rf"""[^\s*]{_SUFFIX}["'\s]*(?:[,\t;|]|$)""", re.IGNORECASE)
_OPENS_OBJECT = re.compile(r'\{\s*(["\'}]|$)')
_OPENS_ARRAY = re.compile(r'\[\s*(["{\]]|$)')


class _Header(NamedTuple):
    score: tuple[int, bool]
    position: int
    delimiter: str


def read_records(
    path: str, log: logging.Logger, keeps_other_columns: bool = False
) -> Iterator[Record]:
    lines = read_lines(path)
    head: list[str] = []
    for line in lines:
        head.append(line)
        if _NAMES_MEDIA.search(line) and not line.startswith("#"):
            break
        if trim(line) and len(head) >= _MAX_TITLE_LINES:
            break
    first = next((text for text in map(trim, head) if text and text[0] != "#"), "")
    if _OPENS_ARRAY.match(first):
        raise ListError(path, 1, "a JSON array is not JSONL; convert it with: jq -c '.[]'")
    if _OPENS_OBJECT.match(first) or path.lower().endswith((".jsonl", ".ndjson")):
        return _read_jsonl(path, chain(head, lines), keeps_other_columns)
    header = _find_header(head)
    if header is None:
        return _read_list(chain(head, lines), 1)
    body = chain(head[header.position :], lines)
    if not header.delimiter:
        next(body)
        return _read_list(body, header.position + 2)
    return _read_table(path, body, header.position + 1, header.delimiter, log, keeps_other_columns)


def _find_header(lines: Sequence[str]) -> _Header | None:
    """The line that names the most columns, a path among them. What is above it is a title."""
    best = None
    for position, line in enumerate(lines):
        if _NAMES_MEDIA.search(line):
            continue
        for delimiter in (*(mark for mark in _DELIMITERS if mark in line), ""):
            cells = line.split(delimiter) if delimiter else [line]
            columns = set(map(_column, cells)) - {None}
            score = (len(columns), sum(bool(trim(cell)) for cell in cells) > 1)
            if not columns.isdisjoint(_PATH_COLUMNS) and (best is None or score > best.score):
                best = _Header(score, position, delimiter)
    return best


def _read_list(lines: Iterable[str], first_line: int) -> Iterator[Record]:
    for number, line in enumerate(lines, first_line):
        text = trim(line)
        # Spreadsheets and "Copy as path" add double quotes, and `ls` single ones.
        if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
            text = trim(text[1:-1].replace('""', '"'))
        is_header = "." not in text and _column(text) in _PATH_COLUMNS
        if text.strip(_DELIMITERS) and not is_header and not _is_comment(text, text):
            yield number, {"path": text}


def _read_table(
    path: str,
    lines: Iterable[str],
    first_line: int,
    delimiter: str,
    log: logging.Logger,
    keeps_others: bool,
) -> Iterator[Record]:
    rows = _read_rows(path, lines, first_line, delimiter)
    _, header = next(rows)
    header_cells = sorted(squeezed(name) for name in header if name)
    positions = _locate_columns(path, first_line, tuple(header))
    others = _other_columns(path, first_line, header, positions) if keeps_others else {}
    if not keeps_others and (unused := [name for name in header if name and not _column(name)]):
        log.info("%s: not using the columns %s", path, ", ".join(unused))
    for number, row in rows:
        record = {name: row[at] for name, at in positions.items() if at < len(row) and row[at]}
        video = record.get("path", "")
        if not any(row) or _is_comment(row[0], video):
            continue
        if "." not in video and sorted(squeezed(cell) for cell in row if cell) == header_cells:
            header = row  # Two files were joined.
            positions = _locate_columns(path, number, tuple(header))
            others = _other_columns(path, number, header, positions) if keeps_others else {}
        # Cells under no name, past the last named one, are the end of a value that was split.
        elif any(row[len(header) :]) or (not header[-1] and any(row[_width(header) :])):
            raise ListError(
                path,
                number,
                f"{_width(row)} values under a header of {_width(header)}; "
                f"a value that holds {delimiter!r} needs double quotes around it",
            )
        else:
            for name, at in others.items():
                record[name] = row[at] if at < len(row) else ""
            yield number, record


def _read_rows(
    path: str, lines: Iterable[str], first_line: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = first_line
    try:
        for row in reader:
            following = first_line + reader.line_num
            if following > number + 1 and any(map(_swallows_rows, row)):
                raise csv.Error("a value runs on over the videos below it")
            yield number, [trim(cell) for cell in row]
            number = following
    except csv.Error as error:
        hint = 'is a double quote unclosed? Inside quotes, write one as ""'
        raise ListError(path, number, f"{error}; {hint}") from None


def _read_jsonl(path: str, lines: Iterable[str], keeps_others: bool) -> Iterator[Record]:
    # Numbers stay as they were written, so that the id 1.10 is not 1.1.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=tuple)
    known_keys = None
    for number, line in enumerate(lines, 1):
        text = trim(line)
        if not text or text[0] == "#":
            continue
        try:
            pairs = decoder.decode(text)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply"
            raise ListError(path, number, f"not one JSON object ({cause})") from None
        if not isinstance(pairs, tuple):
            raise ListError(path, number, 'not a JSON object such as {"video_path": "a.mp4"}')
        if (keys := [key for key, _ in pairs]) != known_keys:
            known_keys, positions = keys, _locate_columns(path, number, tuple(keys))
            others = _other_columns(path, number, keys, positions) if keeps_others else {}
        record = {}
        for name, at in positions.items():
            key, value = pairs[at]
            if isinstance(value, str):
                if value := trim(value):
                    record[name] = value
            elif value is not None and value == value:  # pandas writes an empty cell as NaN.
                raise ListError(path, number, f"{key} must be one string or finite number")
        for name, at in others.items():
            key, value = pairs[at]
            # The first reading has lost the types within a list or an object.
            record[name] = trim(value) if type(value) is str else as_text(json.loads(text)[key])
        yield number, record


def as_text(value: object) -> str:
    """A value from JSON, as it would stand in a table's cell."""
    if isinstance(value, str):
        return value
    return "" if value is None or value != value else json.dumps(value, ensure_ascii=False)


def _other_columns(
    path: str, line: int, names: Sequence[str], positions: dict[str, int]
) -> dict[str, int]:
    others = {at: name for at, name in enumerate(names) if name and at not in positions.values()}
    seen: set[str] = set()
    for name in others.values():
        if name.casefold() in seen:
            raise ListError(path, line, f"{name} is given twice")
        seen.add(name.casefold())
    return {OTHER_COLUMN + name: at for at, name in others.items()}


def _locate_columns(path: str, line: int, names: tuple[str, ...]) -> dict[str, int]:
    try:
        return _positions(names)
    except ValueError as error:
        raise ListError(path, line, error) from None


@functools.lru_cache(maxsize=64)
def _positions(names: tuple[str, ...]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for at, name in enumerate(names):
        if (column := _column(name)) and positions.setdefault(column, at) != at:
            raise ValueError(f"{column} is given twice")
    for column in _TIME_COLUMNS:
        similar = [name for name in names if squeezed(name).startswith(squeezed(column))]
        if similar and column not in positions:
            raise ValueError(f"{similar[0]!r} is not understood; give {column}, in seconds")
    paths = {name: positions.pop(name) for name in _PATH_COLUMNS if name in positions}
    if not paths:
        raise ValueError("there is no video_path, video or path")
    if paths.keys() == {"video", "path"}:
        raise ValueError("both video and path are given; rename the one to read to video_path")
    return positions | {"path": next(iter(paths.values()))}


def _column(name: str) -> str | None:
    return _COLUMNS.get(squeezed(name))


def squeezed(name: str) -> str:
    """The same for "Video Path", "videoPath" and "video-path"."""
    return "".join(filter(str.isalnum, name)).lower()


def _is_comment(first_cell: str, video: str) -> bool:
    """A file's name or a caption may begin with "#" too."""
    return first_cell[:1] == "#" and (video[:2] == "# " or not _NAMES_MEDIA.search(video))


def _swallows_rows(cell: str) -> bool:
    return any(map(_NAMES_MEDIA.search, cell.splitlines()[1:]))


def _width(row: Sequence[str]) -> int:
    return max(at + 1 for at, cell in enumerate(row) if cell)
