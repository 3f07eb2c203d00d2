"""Reads the lines of a text file, however an editor or a spreadsheet has saved it."""

from __future__ import annotations

import codecs
import contextlib
import io
import json
import operator
from collections.abc import Iterable, Iterator

_HEAD_BYTES = 512
# What pasting from a web page or joining two files leaves around a value, unseen.
_PADDING = " \t\r\n\x1a\xa0\u200b\u200e\u200f\u202a\u202c\u202f\u2060\u3000\ufeff"


class ListError(ValueError):
    """A line of a manifest or an annotation file cannot be understood."""

    def __init__(self, path: str, line: int, cause: object) -> None:
        super().__init__(path, line, str(cause))

    def __str__(self) -> str:
        return "{}, line {}: {}".format(*self.args)


def trim(text: str) -> str:
    return text.strip(_PADDING)


def trim_all(texts: Iterable[str]) -> list[str]:
    return [text.strip(_PADDING) for text in texts]


def is_text_file(path: str) -> bool:
    with open(path, "rb") as file:
        return _encoding(file.read(_HEAD_BYTES)) is not None


def read_lines(path: str) -> Iterator[str]:
    """Lines with their endings. Bytes that are not UTF-8 come as they do in Python's file names."""
    with open(path, "rb") as file:
        encoding = _encoding(file.peek(_HEAD_BYTES)[:_HEAD_BYTES])
        if encoding is None:
            raise ListError(path, 1, "this is not text; save it as CSV, TSV or JSONL")
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        with io.TextIOWrapper(file, encoding, errors, newline="") as text:
            yield from map(operator.methodcaller("removeprefix", "\ufeff"), text)


def _encoding(head: bytes) -> str | None:
    """UTF-8, UTF-16 or UTF-32, or None for what is not text.

    JSON's rule tells these apart exactly, given a mark or a Latin letter to begin at. Statistical
    detectors misread short lists of file names, even in UTF-8.
    """
    # In UTF-16 the shortest suffix, ".ts", has three zero bytes. Fewer are strays.
    first_latin = head.find(0) // 2 * 2 if head.count(0) >= 3 else 0
    for start in 0, first_latin:
        encoding = json.detect_encoding(head[start:])
        with contextlib.suppress(UnicodeError):
            if "\0" not in codecs.getincrementaldecoder(encoding)("surrogateescape").decode(head):
                return encoding
    return None
