"""The table of a data set's videos.

Its columns are flat arrays. A Python object for each value would take several times the memory, and
every forked worker would come to copy it by counting references.
"""

from __future__ import annotations

import math
import os
from array import array
from collections.abc import Mapping
from typing import Any, NamedTuple

from avdec.data._labels import Labels


class Row(NamedTuple):
    path: str  # of a tar member: the shard's, a slash and the member's name
    file: str
    window: dict[str, Any]  # where the video lies within the file, as keywords of the decoder
    start_seconds: float
    end_seconds: float
    label: int | float | None
    columns: dict[str, str]


class Member(NamedTuple):
    """A video in a tar shard."""

    name: str
    offset: int
    length: int


class _Texts:
    def __init__(self, blank_count: int = 0) -> None:
        self._bytes = bytearray()
        self._edges = array("Q", [0]) * (blank_count + 1)

    def append(self, data: bytes) -> None:
        self._bytes += data
        self._edges.append(len(self._bytes))

    def __getitem__(self, number: int) -> bytes:
        return bytes(self._bytes[self._edges[number] : self._edges[number + 1]])


class _Sparse:
    """A few numbers for each row, which cost nothing until some row has any."""

    def __init__(self, typecode: str, *defaults: float) -> None:
        self._defaults: array[Any] = array(typecode, defaults)
        self._values: array[Any] = array(typecode)

    def set(self, number: int, *values: float) -> None:
        """For rising numbers."""
        self._values += self._defaults * (number - len(self._values) // len(self._defaults))
        self._values.extend(values)

    def __getitem__(self, number: int) -> array[float]:
        width = len(self._defaults)
        return self._values[number * width : (number + 1) * width] or self._defaults


class Rows:
    def __init__(self) -> None:
        self.labels = Labels()
        self._count = 0
        self._paths = _Texts()
        self._members = _Sparse("q", 0, 0, 0)  # the length of the name, the offset and the length
        self._times = _Sparse("d", 0, math.inf)
        self._columns: dict[str, _Texts] = {}

    def add(
        self,
        path: str,
        label: str | None = None,
        columns: Mapping[str, str] | None = None,
        times: tuple[float | None, float | None] = (None, None),
        member: Member | None = None,
    ) -> None:
        """Raises ValueError for a label or a text that is in doubt."""
        self.labels.add(label, self._count)
        if member:
            path = f"{path}/{member.name}"
            self._members.set(self._count, len(member.name) + 1, member.offset, member.length)
        self._paths.append(path.encode() if path.isascii() else os.fsencode(path))
        if times != (None, None):
            self._times.set(self._count, times[0] or 0, times[1] or math.inf)
        if columns or self._columns:
            self._add_columns(columns or {})
        self._count += 1

    def _add_columns(self, columns: Mapping[str, str]) -> None:
        if not columns.keys() <= self._columns.keys():
            self._columns |= {n: _Texts(self._count) for n in columns if n not in self._columns}
        for name, texts in self._columns.items():
            try:
                texts.append(columns.get(name, "").encode())
            except UnicodeError:
                raise ValueError(f"{name!r} is not UTF-8 text; save the file as UTF-8") from None

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> Row:
        path = os.fsdecode(self._paths[number])
        name_length, offset, length = map(int, self._members[number])
        start_seconds, end_seconds = self._times[number]
        return Row(
            path,
            path[: len(path) - name_length],
            {"offset": offset, "length": length} if name_length else {},
            start_seconds,
            end_seconds,
            self.labels[number],
            {name: texts[number].decode() for name, texts in self._columns.items()},
        )
