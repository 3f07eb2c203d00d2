"""The table behind a catalogue.

Its columns are flat arrays. A Python object for each value would take several times the memory, and
every forked worker would come to copy it by counting references.
"""

from __future__ import annotations

import itertools
import math
import os
from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from avdec._catalog.cells import in_blocks
from avdec._catalog.files import AUDIO_SUFFIXES, has_suffix
from avdec._catalog.labels import LabelError, Labels, Vocabulary
from avdec._catalog.location import Embedded, Location, Member
from avdec._catalog.paths import as_file_name, find_media, stem_of
from avdec._catalog.text import ListError
from avdec._sources.remote import is_url

_Value = TypeVar("_Value", bound=Hashable)


class Origin(NamedTuple):
    """What some rows were listed by."""

    kind: Literal["folder", "file", "table", "list", "shard"]
    name: str  # for messages
    root: str  # the folder or URL that their paths begin in
    is_verbatim: bool = False  # the paths are the system's, and not as someone wrote them
    within: str = ""  # the folder or glob that they, or their table, were found under
    shard: str = ""  # which holds them
    shard_version: str | None = None
    read_cell: Callable[[int], bytes | None] | None = None  # their embedded bytes, by line

    def name_for(self, line: int) -> str:
        """For embedded bytes that have none."""
        return f"{stem_of(self.name)}/{line}"

    def error(self, line: int, path: str, cause: object) -> ValueError:
        if self.kind == "table":
            return ListError(self.name, line, cause)
        place = f"{self.name}[{line}]" if self.kind == "list" else os.path.join(self.name, path)
        return ValueError(f"{place}: {cause}")


class Row(NamedTuple):
    location: Location
    start: float | None  # in seconds
    end: float | None
    label: Any  # None, a number or a vector
    columns: dict[str, str]
    origin: Origin
    line: int

    @property
    def start_seconds(self) -> float:
        return self.start or 0

    @property
    def end_seconds(self) -> float:
        return self.end or math.inf


class Texts:
    def __init__(self, blank_count: int = 0) -> None:
        self._bytes = bytearray()
        self._edges = array("Q", [0]) * (blank_count + 1)

    def extend(self, texts: Sequence[str]) -> None:
        encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
        self._edges.extend(itertools.accumulate(map(len, encoded), initial=self._edges.pop()))
        self._bytes += b"".join(encoded)

    def __getitem__(self, number: int) -> str:
        data = self._bytes[self._edges[number] : self._edges[number + 1]]
        return data.decode(errors="surrogatepass")

    def may_hold(self, text: str) -> bool:
        """It may also be true of the end of one text with the start of the next."""
        return text.encode() in self._bytes


class _Coded(Generic[_Value]):
    """For a column with few distinct values."""

    def __init__(self) -> None:
        self.codes = array("I")
        self.values: list[_Value] = []
        self._code_of: dict[_Value, int] = {}

    def extend(self, values: Sequence[_Value]) -> None:
        for value in dict.fromkeys(values):
            if self._code_of.setdefault(value, len(self.values)) == len(self.values):
                self.values.append(value)
        self.codes.extend(map(self._code_of.__getitem__, values))

    def __getitem__(self, number: int) -> _Value:
        return self.values[self.codes[number]]


class _Pairs:
    """Two numbers for each row, which cost nothing until some row has any."""

    def __init__(self, typecode: str, blank: float) -> None:
        self._blank: array[Any] = array(typecode, [blank, blank])
        self._values: array[Any] = array(typecode)

    def extend(self, pairs: Sequence[Sequence[float]], rows_before: int) -> None:
        if pairs:
            self._values += self._blank * (rows_before - len(self._values) // 2)
            self._values.extend(itertools.chain.from_iterable(pairs))

    def __getitem__(self, number: int) -> array[Any]:
        return self._values[2 * number : 2 * number + 2] or self._blank

    def as_array(self, row_count: int) -> NDArray[Any]:
        values = self._values + self._blank * (row_count - len(self._values) // 2)
        return np.frombuffer(values, values.typecode).reshape(-1, 2)

    def __bool__(self) -> bool:
        return bool(self._values)


class Rows:
    """Filled by `extend`, and then closed by `finish`."""

    def __init__(self) -> None:
        self.vocabulary = Vocabulary()
        self.labels: Labels | None = None
        self._origins = _Coded[Origin]()
        self._lines = array("I")
        self._paths = Texts()
        self._label_texts = _Coded[str]()  # empty for none
        self._windows = _Pairs("q", 0)  # the offset and length of a member
        self._times = _Pairs("d", math.nan)
        self._columns: dict[str, Texts] = {}

    def extend(
        self,
        origins: Sequence[Origin],
        lines: Sequence[int],
        paths: Sequence[str],
        labels: Sequence[str],
        columns: dict[str, list[str]],
        times: Sequence[Sequence[float]] = (),
        windows: Sequence[Sequence[int]] = (),
    ) -> None:
        """Add many rows at once, column by column. NaN stands for no time."""
        count, blanks = len(self), [""] * len(paths)
        self._origins.extend(origins)
        self._lines.extend(lines)
        self._paths.extend(paths)
        self._label_texts.extend(labels)
        self._times.extend(times, count)
        self._windows.extend(windows, count)
        self._columns |= {name: Texts(count) for name in columns if name not in self._columns}
        for name, texts in self._columns.items():
            texts.extend(columns.get(name, blanks))

    def extend_from(self, other: Rows, numbers: Iterable[int]) -> None:
        """The classes keep their numbers, though some may have no row here."""
        absent = tuple(other._label_texts.values) if other.labels else ()
        for vocabulary in other.vocabulary, Vocabulary(absent_labels=absent):
            self.vocabulary = self.vocabulary.joined(vocabulary)
        for block in in_blocks(numbers):
            self.extend(
                [other._origins[n] for n in block],
                [other._lines[n] for n in block],
                [other._paths[n] for n in block],
                [other._label_texts[n] for n in block],
                {name: [texts[n] for n in block] for name, texts in other._columns.items()},
                [other._times[n] for n in block] if other._times else (),
                [other._windows[n] for n in block] if other._windows else (),
            )

    def drop_labels(self) -> None:
        self._label_texts, self.vocabulary = _Coded(), Vocabulary()
        self._label_texts.extend([""] * len(self))

    def first_with(self, has_label: bool) -> int | None:
        texts = self._label_texts
        if not any(bool(text) == has_label for text in texts.values):
            return None
        return next(n for n in range(len(self)) if bool(texts[n]) == has_label)

    def finish(self) -> None:
        """Raises ValueError for labels that are in doubt."""
        texts = self._label_texts
        if not any(texts.values):
            return
        if (number := self.first_with(has_label=False)) is not None:
            cause = "this row has no label; give one for every row, or label=False"
            raise self.error(number, cause)
        try:
            self.labels = Labels(texts.values, self.vocabulary)
        except LabelError as error:
            if error.text not in texts.values:
                raise
            raise self.error(texts.codes.index(texts.values.index(error.text)), error) from None

    def require_video(self, name: str) -> None:
        """A folder or a shard lists its sound only if it has no video."""
        is_found = bool(self) and all(origin.kind in ("folder", "shard") for origin in self.origins)
        if is_found and self.has_only_audio():
            raise ValueError(f"there are no videos in {name}, only audio")

    def has_only_audio(self) -> bool:
        """By the suffixes. Someone who has listed an Ogg file may know that it holds a video."""
        is_found = all(origin.kind in ("folder", "shard") for origin in self.origins)
        suffixes = AUDIO_SUFFIXES if is_found else AUDIO_SUFFIXES - {".ogg"}
        return all(has_suffix(self._paths[n], suffixes) for n in range(len(self)))

    def has_urls(self) -> bool:
        """False only if no row is remote."""
        roots = (origin.shard or origin.root for origin in self.origins)
        return any(map(is_url, roots)) or self._paths.may_hold("://")

    def error(self, number: int, cause: object) -> ValueError:
        return self._origins[number].error(self._lines[number], self._paths[number], cause)

    @property
    def origins(self) -> list[Origin]:
        return self._origins.values

    @property
    def has_times(self) -> bool:
        return bool(self._times)

    @property
    def column_names(self) -> list[str]:
        return list(self._columns)

    def column(self, name: str) -> list[str]:
        return list(map(self._columns[name].__getitem__, range(len(self))))

    def times(self) -> NDArray[np.float64]:
        """Each row's start and end in seconds, or NaN."""
        return self._times.as_array(len(self) if self._times else 1)

    def listed_paths(self) -> list[str]:
        """As the source has them, which stay the same when its folder is moved."""
        return list(map(self._paths.__getitem__, range(len(self))))

    def label_codes(self) -> NDArray[np.uint32]:
        return np.array(self._label_texts.codes, np.uint32)

    def label_text(self, number: int) -> str:
        return self._label_texts[number]

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[Row]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, number: int) -> Row:
        start, end = self._times[number]
        return Row(
            self.location(number),
            None if math.isnan(start) else start,
            None if math.isnan(end) else end,
            self.labels and self.labels.value(self._label_texts.codes[number]),
            {name: texts[number] for name, texts in self._columns.items()},
            self._origins[number],
            self._lines[number],
        )

    def location(self, number: int) -> Location:
        origin, path = self._origins[number], self._paths[number]
        if origin.shard:
            offset, length = self._windows[number]
            return Location(origin.shard, Member(path, offset, length, origin.shard_version))
        if origin.is_verbatim:
            file = (
                path
                if is_url(path)
                else os.path.join(origin.root, as_file_name(path).removeprefix("./"))
            )
        else:
            file = find_media(path, origin.root)
        embedded = Embedded(origin.read_cell, self._lines[number]) if origin.read_cell else None
        return Location(file, None, embedded)
