"""Reads the lines of a text file, however an editor or a spreadsheet has saved it."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_SNIFFED_BYTES = 512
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


def is_text_file(path: str) -> bool:
    with open(path, "rb") as file:
        return _encoding(file.read(_SNIFFED_BYTES)) is not None


def read_lines(path: str) -> Iterator[str]:
    """Lines with their endings. Bytes that are not UTF-8 come as they do in Python's file names."""
    with open(path, "rb") as file:
        encoding = _encoding(file.peek(_SNIFFED_BYTES)[:_SNIFFED_BYTES])
        if encoding is None:
            raise ListError(path, 1, "this is not text; save it as CSV, TSV or JSONL")
        errors = "surrogateescape" if encoding == "utf-8" else "replace"
        with io.TextIOWrapper(file, encoding, errors, newline="") as text:
            for line in text:
                yield line.removeprefix("\ufeff")


def _encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    if b"\0" not in head:
        return "utf-8"
    # UTF-16 without its mark: every other byte of Latin text is zero.
    for high, low, encoding in ((1, 0, "utf-16-le"), (0, 1, "utf-16-be")):
        if head[high::2].count(0) > len(head) / 4 and 0 not in head[low::2]:
            return encoding
    return None
