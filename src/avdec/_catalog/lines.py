"""Lists with a path on each line, and perhaps a label after it, as Kinetics has them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from avdec._catalog.cells import Block, in_blocks, shown
from avdec._catalog.files import MEDIA_SUFFIX, MEDIA_SUFFIXES
from avdec._catalog.paths import suffix_of
from avdec._catalog.schema import squeezed
from avdec._catalog.text import ListError, trim

SPLIT_NAME = re.compile(
    r"(train|test|val|valid|dev|eval)(ing|ation|uation|idation)?", re.IGNORECASE
)

_LABELLED = re.compile(rf"""["']?(.+{MEDIA_SUFFIX}(?:\?\S*?)?)["']?([\s,;|]+)(.*)""", re.IGNORECASE)
_HEADERS = {name + label for name in ("videopath", "video", "path") for label in ("", "label")}
_NUMBER = re.compile(r"[+-]?\d+\.?\d*")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"|\'([^\']*)\'')


def read_lines(path: str, lines: Iterable[str], first_line: int) -> Iterator[Block]:
    for group in in_blocks(enumerate(map(trim, lines), first_line)):
        numbers, paths, labels = [], [], []
        for number, text in group:
            if text[:1] in "#,;|" or "." not in text:
                is_comment = text[:2] == "# " or (
                    text[:1] == "#" and not _LABELLED.match(text + " ")
                )
                if is_comment or not text.strip(",;|\t ") or squeezed(text) in _HEADERS:
                    continue
            try:
                written, label = path_and_label(text)
            except ValueError as error:
                raise ListError(path, number, error) from None
            numbers.append(number)
            paths.append(written)
            labels.append(label)
        yield Block(numbers, {"path": paths, "label": labels} if any(labels) else {"path": paths})


def path_and_label(line: str) -> tuple[str, str]:
    """Both may hold spaces. The label is empty if there is none."""
    path, _, label = line.rpartition(" ")
    if label.isalnum() and suffix_of(path) in MEDIA_SUFFIXES and path[0] not in "\"'":
        return path, label  # the usual line, sooner
    is_bare_url = "://" in line and len(line.split()) == 1 and "?" in line
    is_bare = is_bare_url or ("://" not in line and suffix_of(line) in MEDIA_SUFFIXES)
    if is_bare or not (match := _LABELLED.fullmatch(line)):
        return _unquoted(line), ""
    path, gap, label = match[1], match[2], match[3].strip(" \t,;|")
    if not _QUOTED.fullmatch(label) and _has_several_cells(label, gap):
        raise ValueError(
            f"{shown(label)} may be more than a label; give names= for all the columns, "
            "or put the label in double quotes"
        )
    return path, _unquoted(label)


def _unquoted(text: str) -> str:
    """Spreadsheets and "Copy as path" add double quotes, and `ls` single ones."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return trim(text[1:-1].replace('""', '"')) if is_quoted else text


def _has_several_cells(text: str, gap: str) -> bool:
    """`gap` is what stands between the path and this."""
    if text[:1] + text[-1:] == "[]":
        return False
    if delimiters := set(gap) - {" "}:
        return not delimiters.isdisjoint(text)
    words = re.split(r"[\s,;|]+", text)
    if len(words) == 1:
        return False
    has_other_cell = any(map(_NUMBER.fullmatch, words)) or bool(
        SPLIT_NAME.fullmatch(words[-1]) and len(words) == 2 and words[-1] != "training"
    )
    return has_other_cell or "\t" in text or "  " in text
