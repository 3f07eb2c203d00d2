"""Cells as columns of texts, which take a fraction of the time that a dict for each row does."""

from __future__ import annotations

import functools
import itertools
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

# What databases, R and pandas write for no value. As a name it could also be meant.
NO_VALUE = frozenset({"NULL", "null", "\\N", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "None", "-"})
# What a spreadsheet leaves of a value that it took for a formula or for a large number.
MANGLED = re.compile(r"#(N/A|NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!|#+)|\d[.,]\d+E\+\d+")
CONTROL = re.compile(r"[\x00-\x1f\x7f]")

_BLOCK_LENGTH = 128  # longer ones keep the garbage collector busy
_LONGEST_SHOWN = 60
_DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):([0-5]\d(?:[.,]\d+)?)", re.ASCII)

_T = TypeVar("_T")


class Block(NamedTuple):
    lines: Sequence[int]
    columns: dict[str, list[str]]  # by their roles in the schema; a missing value is empty

    @classmethod
    def of(cls, records: Sequence[tuple[int, Mapping[str, str]]]) -> Block:
        names = dict.fromkeys(itertools.chain.from_iterable(cells for _, cells in records))
        columns = {name: [cells.get(name, "") for _, cells in records] for name in names}
        return cls([line for line, _ in records], columns)

    def with_constants(self, cells: Mapping[str, str]) -> Block:
        """For the roles that it lacks."""
        lacking = {
            k: [cell] * len(self.lines) for k, cell in cells.items() if k not in self.columns
        }
        return Block(self.lines, self.columns | lacking)

    def only(self, is_kept: Sequence[bool]) -> Block:
        columns = {k: [*itertools.compress(cells, is_kept)] for k, cells in self.columns.items()}
        return Block([*itertools.compress(self.lines, is_kept)], columns)


class RowError(ValueError):
    """Of the rows of a block, the one at `place` is wrong."""

    def __init__(self, place: int, cause: object) -> None:
        super().__init__(str(cause))
        self.place = place


def in_blocks(items: Iterable[_T]) -> Iterator[list[_T]]:
    rest = iter(items)
    return iter(lambda: list(itertools.islice(rest, _BLOCK_LENGTH)), [])


def for_each(function: Callable[..., _T], *columns: Iterable[Any]) -> list[_T]:
    """A ValueError becomes a RowError."""
    results: list[_T] = []
    try:
        results.extend(map(function, *columns))
    except ValueError as error:
        raise RowError(len(results), error) from None
    return results


def as_cell(value: Any) -> str:
    """A value of JSON or of Python, as it would stand in a table."""
    if isinstance(value, str):
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=_plain)
    return str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def loosely(name: str) -> str:
    """The same for names that differ only as slips of typing do."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."


def listed(names: Iterable[str], most: int = 8) -> str:
    first = list(itertools.islice(names, most + 1))
    return ", ".join([name[:_LONGEST_SHOWN] for name in first[:most]] + ["..."] * len(first[most:]))


@functools.lru_cache(maxsize=512)
def seconds_in(text: str, column: str) -> float | None:
    if not text or text in NO_VALUE:
        return None
    if _THOUSANDS.fullmatch(text):
        readings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise ValueError(f"{column} {text!r} is ambiguous; write {readings}")
    if _DECIMAL.fullmatch(text):
        seconds = float(text.replace(",", "."))
    elif clock := _CLOCK.fullmatch(text):
        whole, _, fraction = clock[3].replace(",", ".").partition(".")
        # Through text, so that 1:02.3 is the very number that 62.3 is.
        seconds = float(f"{int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + int(whole)}.{fraction}")
    else:
        raise ValueError(f"{column} {shown(text)} is not a time such as 62.5 or 0:01:02.5")
    if not 0 <= seconds < math.inf:
        raise ValueError(
            f"{column} {text!r} must be finite and at least 0; leave it empty for none"
        )
    return abs(seconds)  # Not -0.0, whose sign would begin a formula in the failure list.
