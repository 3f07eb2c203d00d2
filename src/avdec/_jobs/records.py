"""Splits a manifest into records, telling JSONL, a table and a plain list apart by content.

A block of lines that are all ordinary is read column by column, and any other line by line.
"""

from __future__ import annotations

import csv
import json
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from avdec._base.text import printable
from avdec._jobs.blocks import Block, Record, in_blocks
from avdec._jobs.columns import OTHER_COLUMN, PATH_COLUMNS, column_named, locate_columns, squeezed
from avdec._jobs.text_file import ListError, read_lines, trim, trim_all
from avdec._sources.discovery import MEDIA_SUFFIXES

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


def read_blocks(
    path: str, log: logging.Logger, keeps_other_columns: bool = False
) -> Iterator[Block]:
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
        return _JsonLines(path, keeps_other_columns).read(chain(head, lines))
    header = _find_header(head)
    if header is None:
        return _read_list(chain(head, lines), 1)
    body = chain(head[header.position :], lines)
    if not header.delimiter:
        next(body)
        return _read_list(body, header.position + 2)
    return _Table(path, header.delimiter, keeps_other_columns).read(body, header.position + 1, log)


def _find_header(lines: Sequence[str]) -> _Header | None:
    """The line that names the most columns, a path among them. What is above it is a title."""
    best = None
    for position, line in enumerate(lines):
        if _NAMES_MEDIA.search(line):
            continue
        for delimiter in (*(mark for mark in _DELIMITERS if mark in line), ""):
            cells = line.split(delimiter) if delimiter else [line]
            columns = set(map(column_named, cells)) - {None}
            score = (len(columns), sum(bool(trim(cell)) for cell in cells) > 1)
            if not columns.isdisjoint(PATH_COLUMNS) and (best is None or score > best.score):
                best = _Header(score, position, delimiter)
    return best


def _numbered_texts(lines: Iterable[str], first_line: int) -> Iterator[tuple[range, list[str]]]:
    for block in in_blocks(lines):
        yield range(first_line, first_line + len(block)), trim_all(block)
        first_line += len(block)


def _read_list(lines: Iterable[str], first_line: int) -> Iterator[Block]:
    for numbers, texts in _numbered_texts(lines, first_line):
        if all("." in text and text[0] not in "#\"'" for text in texts):
            yield Block(numbers, {"path": texts})
        else:
            yield Block.of(_listed_paths(zip(numbers, texts, strict=True)))


def _listed_paths(texts: Iterable[tuple[int, str]]) -> Iterator[Record]:
    for number, text in texts:
        # Spreadsheets and "Copy as path" add double quotes, and `ls` single ones.
        if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
            text = trim(text[1:-1].replace('""', '"'))
        is_header = "." not in text and column_named(text) in PATH_COLUMNS
        if text.strip(_DELIMITERS) and not is_header and not _is_comment(text, text):
            yield number, {"path": text}


class _Table:
    def __init__(self, path: str, delimiter: str, keeps_others: bool) -> None:
        self._path = path
        self._delimiter = delimiter
        self._keeps_others = keeps_others

    def read(self, lines: Iterable[str], first_line: int, log: logging.Logger) -> Iterator[Block]:
        rows = _read_rows(self._path, lines, first_line, self._delimiter)
        self._set_header(first_line, trim_all(next(rows)[1]))
        unused = [name for name in self._header if name and not column_named(name)]
        if unused and not self._keeps_others:
            log.info("%s: not using the columns %s", self._path, printable(", ".join(unused)))
        for block in in_blocks(rows):
            yield self._ordinary(block) or Block.of(self._records(block))

    def _set_header(self, line: int, header: list[str]) -> None:
        self._header = header
        self._positions = locate_columns(self._path, line, header, self._keeps_others)

    def _ordinary(self, block: list[tuple[int, list[str]]]) -> Block | None:
        numbers, rows = zip(*block, strict=True)
        if set(map(len, rows)) != {len(self._header)} or not self._header[-1]:
            return None
        cells = list(zip(*rows, strict=True))
        columns = {name: trim_all(cells[at]) for name, at in self._positions.items()}
        is_ordinary = "#" not in "".join(cells[0]) and all("." in path for path in columns["path"])
        return Block(numbers, columns) if is_ordinary else None

    def _records(self, block: list[tuple[int, list[str]]]) -> Iterator[Record]:
        for number, cells in block:
            row, header = trim_all(cells), self._header
            record = {
                name: row[at] if at < len(row) else "" for name, at in self._positions.items()
            }
            video = record["path"]
            if not any(row) or _is_comment(row[0], video):
                continue
            if "." not in video and _names_in(row) == _names_in(header):
                self._set_header(number, row)  # Two files were joined.
            # Cells under no name, past the last named one, are the end of a value that was split.
            elif any(row[len(header) :]) or (not header[-1] and any(row[_width(header) :])):
                raise ListError(
                    self._path,
                    number,
                    f"{_width(row)} values under a header of {_width(header)}; "
                    f"a value that holds {self._delimiter!r} needs double quotes around it",
                )
            else:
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
            yield number, row
            number = following
    except csv.Error as error:
        hint = 'is a double quote unclosed? Inside quotes, write one as ""'
        raise ListError(path, number, f"{error}; {hint}") from None


class _JsonLines:
    def __init__(self, path: str, keeps_others: bool) -> None:
        self._path = path
        self._keeps_others = keeps_others
        # Numbers stay as they were written, so that the id 1.10 is not 1.1.
        self._decoder = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=tuple)

    def read(self, lines: Iterable[str]) -> Iterator[Block]:
        for numbers, texts in _numbered_texts(lines, 1):
            pairs = zip(numbers, texts, strict=True)
            records = ((n, self._record(n, text)) for n, text in pairs if text and text[0] != "#")
            yield self._ordinary(numbers, texts) or Block.of(records)

    def _ordinary(self, numbers: range, texts: list[str]) -> Block | None:
        """Objects with the same keys, which all hold strings or numbers."""
        try:
            objects, ends = zip(*map(self._decoder.raw_decode, texts), strict=True)
            if set(map(type, objects)) != {tuple} or ends != tuple(map(len, texts)):
                return None
            by_place = [tuple(zip(*pairs, strict=True)) for pairs in zip(*objects, strict=True)]
        except (ValueError, RecursionError):
            return None
        if any(len(set(keys)) > 1 for keys, _ in by_place):
            return None
        names = [keys[0] for keys, _ in by_place]
        positions = locate_columns(self._path, numbers[0], names, self._keeps_others)
        columns = {name: by_place[at][1] for name, at in positions.items()}
        if any(set(map(type, values)) != {str} for values in columns.values()):
            return None
        return Block(numbers, {name: trim_all(values) for name, values in columns.items()})

    def _record(self, number: int, text: str) -> dict[str, str]:
        path = self._path
        try:
            pairs = self._decoder.decode(text)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply"
            raise ListError(path, number, f"not one JSON object ({cause})") from None
        if not isinstance(pairs, tuple):
            raise ListError(path, number, 'not a JSON object such as {"video_path": "a.mp4"}')
        record, keys = {}, [key for key, _ in pairs]
        for name, at in locate_columns(path, number, keys, self._keeps_others).items():
            key, value = pairs[at]
            if isinstance(value, str):
                record[name] = trim(value)
            elif name.startswith(OTHER_COLUMN):
                # The first reading has made text of the numbers in a list or an object.
                record[name] = as_text(json.loads(text)[key])
            elif value is not None and value == value:  # pandas writes an empty cell as NaN.
                raise ListError(path, number, f"{key} must be one string or finite number")
        return record


def as_text(value: object) -> str:
    """A value from JSON, as it would stand in a table's cell."""
    if isinstance(value, str):
        return value
    return "" if value is None or value != value else json.dumps(value, ensure_ascii=False)


def _names_in(row: Sequence[str]) -> list[str]:
    return sorted(squeezed(cell) for cell in row if cell)


def _is_comment(first_cell: str, video: str) -> bool:
    """A file's name or a caption may begin with "#" too."""
    return first_cell[:1] == "#" and (video[:2] == "# " or not _NAMES_MEDIA.search(video))


def _swallows_rows(cell: str) -> bool:
    return any(map(_NAMES_MEDIA.search, cell.splitlines()[1:]))


def _width(row: Sequence[str]) -> int:
    return max(at + 1 for at, cell in enumerate(row) if cell)
