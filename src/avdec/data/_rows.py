"""The table of a data set's videos.

Its columns are flat arrays. A Python object for each value would take several times the memory, and
every forked worker would come to copy it by counting references.
"""

from __future__ import annotations

import bisect
import itertools
import math
import operator
from array import array
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from avdec._jobs.manifest import find_video
from avdec.data._labels import Labels, RowError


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

    name_length: int  # its name ends the row's path
    offset: int
    length: int


class _Texts:
    def __init__(self, blank_count: int = 0) -> None:
        self._bytes = bytearray()
        self._edges = array("Q", [0]) * (blank_count + 1)

    def extend(self, texts: Sequence[str], errors: str = "strict") -> None:
        encoded = [text.encode("utf-8", errors) for text in texts]
        self._edges.extend(itertools.accumulate(map(len, encoded), initial=self._edges.pop()))
        self._bytes += b"".join(encoded)

    def __getitem__(self, number: int) -> str:
        data = self._bytes[self._edges[number] : self._edges[number + 1]]
        return data.decode(errors="surrogatepass")


class _Sparse:
    """A few numbers for each row, which cost nothing until some row has any."""

    def __init__(self, typecode: str, *defaults: float) -> None:
        self._defaults: array[Any] = array(typecode, defaults)
        self._values: array[Any] = array(typecode)

    def extend(self, rows: Sequence[Sequence[float]], rows_before: int) -> None:
        if rows:
            missing = rows_before - len(self._values) // len(self._defaults)
            self._values += self._defaults * missing
            self._values.extend(itertools.chain.from_iterable(rows))

    def __getitem__(self, number: int) -> array[Any]:
        width = len(self._defaults)
        return self._values[number * width : (number + 1) * width] or self._defaults


class Rows:
    def __init__(self) -> None:
        self.labels = Labels()
        self._count = 0
        self._paths = _Texts()
        self._roots: list[tuple[int, str | None]] = []  # each with the first row that it is for
        self._members = _Sparse("q", 0, 0, 0)
        self._times = _Sparse("d", 0, math.inf)
        self._columns: dict[str, _Texts] = {}

    def extend(
        self,
        paths: Sequence[str],
        labels: Sequence[str] = (),
        columns: Mapping[str, Sequence[str]] | None = None,
        *,
        times: Sequence[tuple[float, float]] = (),
        members: Sequence[Member] = (),
        root: str | None = None,
    ) -> None:
        """Add many rows at once, column by column. Raises RowError for a value that is in doubt.

        Paths with a `root` are as a manifest has them, and are looked for when they are drawn.
        """
        if not paths:
            return
        blanks = [""] * len(paths)
        self.labels.extend(labels or blanks, self._count)
        self._paths.extend(paths, "surrogatepass")
        self._roots.append((self._count, root))
        self._members.extend(members, self._count)
        self._times.extend(times, self._count)
        columns = columns or {}
        self._columns |= {n: _Texts(self._count) for n in columns if n not in self._columns}
        for name, texts in self._columns.items():
            try:
                texts.extend(columns.get(name, blanks))
            except UnicodeEncodeError as error:
                cause = f"{name!r} is not UTF-8 text; save the file as UTF-8"
                raise RowError(columns[name].index(error.object), cause) from None
        self._count += len(paths)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> Row:
        path = self._paths[number]
        _, root = self._roots[bisect.bisect(self._roots, number, key=operator.itemgetter(0)) - 1]
        if root is not None:
            path = find_video(path, root)
        member = Member(*self._members[number])
        start_seconds, end_seconds = self._times[number]
        return Row(
            path,
            path[: -member.name_length - 1] if member.name_length else path,
            {"offset": member.offset, "length": member.length} if member.name_length else {},
            start_seconds,
            end_seconds,
            self.labels[number],
            {name: texts[number] for name, texts in self._columns.items()},
        )
