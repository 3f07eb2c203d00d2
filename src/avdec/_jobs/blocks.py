"""Many records as columns, which take a fraction of the time that a dict for each does."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

# A line number, and the values by column.
Record: TypeAlias = tuple[int, dict[str, str]]

_BLOCK_LENGTH = 80  # longer ones keep the garbage collector busy

_T = TypeVar("_T")


class Block(NamedTuple):
    lines: Sequence[int]
    columns: dict[str, list[str]]  # a missing value is empty

    @classmethod
    def of(cls, records: Iterable[Record]) -> Block:
        listed = list(records)
        return cls([line for line, _ in listed], as_columns([values for _, values in listed]))

    def records(self, keeps_empty_values: bool = False) -> Iterator[Record]:
        for line, *cells in zip(self.lines, *self.columns.values(), strict=True):
            pairs = zip(self.columns, cells, strict=True)
            yield line, {name: cell for name, cell in pairs if cell or keeps_empty_values}


def as_columns(records: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    names = dict.fromkeys(itertools.chain.from_iterable(records))
    return {name: [record.get(name, "") for record in records] for name in names}


def in_blocks(items: Iterable[_T]) -> Iterator[list[_T]]:
    rest = iter(items)
    return iter(lambda: list(itertools.islice(rest, _BLOCK_LENGTH)), [])
