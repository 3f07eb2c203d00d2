"""Reads the rows of a data set that was pickled before `Catalog`, under the names that it has."""

from __future__ import annotations

import math
from typing import Any

from avdec._catalog import rows
from avdec._catalog.cells import in_blocks
from avdec._catalog.labels import Vocabulary

_Texts = rows.Texts


class _Sparse:
    _defaults: Any
    _values: Any

    def __getitem__(self, number: int) -> Any:
        width = len(self._defaults)
        return self._values[number * width : (number + 1) * width] or self._defaults


class Rows:
    def migrated(self) -> rows.Rows:
        old, new = vars(self), rows.Rows()
        labels = vars(old["labels"])
        names = tuple(labels["classes"])
        new.vocabulary = Vocabulary(names, is_ordered=bool(names))
        ends = [first for first, _ in old["_roots"][1:]] + [old["_count"]]
        for (first, root), end in zip(old["_roots"], ends, strict=True):
            origin = rows.Origin("list", "source", root or "/", is_verbatim=root is None)
            for numbers in in_blocks(range(first, end)):
                origins, paths, windows = zip(
                    *(_located(old, n, origin) for n in numbers), strict=True
                )
                values = [
                    labels["_values"][code]
                    for code in labels["_row_codes"][numbers[0] : numbers[-1] + 1]
                ]
                new.extend(
                    origins,
                    numbers,
                    paths,
                    [names[value] if names else repr(value) for value in values]
                    or [""] * len(numbers),
                    {name: [texts[n] for n in numbers] for name, texts in old["_columns"].items()},
                    [
                        [t if 0 < t < math.inf else math.nan for t in old["_times"][n]]
                        for n in numbers
                    ],
                    windows,
                )
        new.finish()
        return new


def _located(old: dict[str, Any], number: int, origin: rows.Origin) -> tuple[rows.Origin, str, Any]:
    """A member's path was its shard's, a slash and its name."""
    path, (name_length, *window) = old["_paths"][number], old["_members"][number]
    if not name_length:
        return origin, path, window
    return origin._replace(shard=path[: -name_length - 1]), path[-name_length:], window
