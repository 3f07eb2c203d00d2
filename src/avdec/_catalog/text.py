"""Reads the lines of a text file, however an editor or a spreadsheet has saved it."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import IO

from avdec._base.url_secrets import without_secrets
from avdec._catalog.cells import shown
from avdec._catalog.location import open_file
from avdec._catalog.paths import suffix_of

_HEAD_BYTES = 1 << 20  # that tell the encoding
_LONGEST_NOTE_BYTES = 16 << 20
OPENS_ARRAY = re.compile(r'\[\s*(["{\]]|$)')
# No Western text has these, but UTF-8 and other alphabets do when they are taken for Windows-1252.
_GARBLED = re.compile(r"[^\0-\x7f]{4}|[\xc2\xc3][\xa0-\xbf\u0152-\u2122]|\xe2\u20ac|\ufffd")
# The library logs a warning of these, or takes the mark for two letters.
_EMPTY_FILES = {b"": "utf-8", codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16"}
# What pasting from a web page or joining two files leaves around a value, unseen.
_PADDING = " \t\r\n\x1a\xa0\u200b\u200e\u200f\u202a\u202c\u202f\u2060\u3000\ufeff"


class ListError(ValueError):
    """A line of a manifest or an annotation file cannot be understood."""

    def __init__(self, path: str, line: int, cause: object) -> None:
        super().__init__(without_secrets(path), line, str(cause))

    def __str__(self) -> str:
        return "{}, line {}: {}".format(*self.args)


def trim(text: str) -> str:
    return text.strip(_PADDING)


def trim_all(texts: Iterable[str]) -> list[str]:
    return [text.strip(_PADDING) for text in texts]


def decode(data: bytes) -> tuple[str, str]:
    """The text and its encoding: by the byte order mark, or else UTF-8, or else Windows-1252."""
    from bs4.dammit import UnicodeDammit  # slow to import, and a folder of videos needs none

    if data in _EMPTY_FILES:
        return "", _EMPTY_FILES[data]
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
    if decoded.contains_replacement_characters or not encoding.startswith("utf"):
        return data.decode("windows-1252", "replace"), "windows-1252"  # not a guess
    return text, encoding


def refuse_garbled(text: str, name: str = "") -> None:
    """For text that was taken for Windows-1252."""
    if _GARBLED.search(text):
        cause = "is not UTF-8 or Windows-1252; save the file as UTF-8"
        raise ValueError(f"{name or shown(text)} {cause}")


def is_text(head: bytes) -> bool:
    return "\0" not in decode(head)[0]


def read_note(file: IO[bytes], length: int, name: str) -> str:
    """A caption or a label that lies beside its media."""
    if length > _LONGEST_NOTE_BYTES:
        raise ValueError(f"{name} is too long for a caption: over {_LONGEST_NOTE_BYTES} bytes")
    text, encoding = decode(file.read(length))
    if not encoding.startswith("utf"):
        refuse_garbled(text, name)
    return trim(text)


class TextFile:
    """Of a path or a URL, which may be gzipped. Its lines come with their endings.

    A JSON array is often one line, and so comes in pieces of any length.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self.is_unicode = True  # and not taken for Windows-1252, once the first line has come

    def __iter__(self) -> Iterator[str]:
        number = 0
        try:
            with open_file(self._path)[0] as file:
                for number, line in enumerate(self._lines_of(file), 1):  # noqa: B007
                    yield line.removeprefix("\ufeff")
        except UnicodeError:
            cause = "this line or a later one is not UTF-8 text; save the file as UTF-8"
            raise ListError(self._path, number + 1, cause) from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ListError(self._path, number + 1, f"its gzip is damaged ({error})") from None

    def _lines_of(self, file: IO[bytes]) -> Iterable[str]:
        file = file if file.seekable() else io.BytesIO(file.read())
        if suffix_of(self._path) == ".gz":
            file = gzip.GzipFile(fileobj=file)  # type: ignore[assignment]
        head = file.read(_HEAD_BYTES)
        if len(head) == _HEAD_BYTES:  # so that it ends with a whole character
            ends = (end for end in range(_HEAD_BYTES, 0, -4) if head[end - 4 : end].isascii())
            head = head[: next(ends, 0)]
        text, encoding = decode(head)
        if "\0" in text:
            raise ListError(self._path, 1, "this is not text; save it as CSV or JSONL, in UTF-8")
        self.is_unicode = encoding.startswith("utf")
        file.seek(0)
        lines = io.TextIOWrapper(file, encoding, newline="")
        return iter(lambda: lines.read(_HEAD_BYTES), "") if OPENS_ARRAY.match(trim(text)) else lines
