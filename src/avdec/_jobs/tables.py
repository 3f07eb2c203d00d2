"""Writes CSV manifests in which the users' text stays text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import IO
from urllib.parse import quote

from avdec._base.staging import Writer
from avdec._catalog.files import MEDIA_SUFFIXES, has_suffix

# A spreadsheet runs a cell that begins with one of these signs, and depending on the language it
# begins a cell after any comma or semicolon, inside quotes too.
_UNSAFE = re.compile(r"""(?:^|(?<=[,;|]))[ "']*[=+\-@＝＋－＠]|^ +| +$""")  # noqa: RUF001
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?([eE][+-]?\d+)?", re.ASCII)


def table_writer(header: Sequence[str], rows: Callable[[], Iterable[Iterable[str]]]) -> Writer:
    def write(file: IO[bytes]) -> None:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows())
        text.detach()

    return write


def is_safe(cell: str) -> bool:
    """A row with a cell that is not has all its cells `percent_encoded`, and says so."""
    return cell.isprintable() and not _UNSAFE.search(cell)


def is_path_verbatim(path: str) -> bool:
    """Whether a manifest's reader takes it as it stands, the file there or not."""
    is_plain = "\\" not in path and not path.startswith(("# ", '"', "'"))
    return is_plain and has_suffix(path, MEDIA_SUFFIXES)


def is_negative_number(cell: str) -> bool:
    """It begins like a formula, though a spreadsheet only shows it."""
    return bool(_NEGATIVE_NUMBER.fullmatch(cell))


def percent_encoded(cell: str) -> str:
    """Only what has to be, so that the cell stays readable."""

    def encode(text: str) -> str:
        return quote(text, safe="", errors="surrogateescape").replace("-", "%2D")

    cell = "".join(c if c.isprintable() and c != "%" else encode(c) for c in cell)
    cell = _UNSAFE.sub(lambda match: encode(match[0]), cell)
    return re.sub("^#", "%23", cell)  # It would make a comment of the row.
