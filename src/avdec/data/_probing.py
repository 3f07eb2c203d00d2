"""Finds facts about each row's file before any is drawn: in the columns, or by opening it."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from avdec import AVDecError, AVDecoder
from avdec._base.machine import usable_cores
from avdec._catalog.cells import in_blocks
from avdec._catalog.rows import Rows
from avdec._catalog.schema import squeezed
from avdec.data._store import open_for_facts, raise_if_of_store

_PROBES_FOR_EACH_CORE = 4  # they mostly wait for storage
_FEWEST_REMOTE_PROBES = 32


def numbers_in(rows: Rows, names: Iterable[str]) -> NDArray[np.float64]:
    """Of the first of these columns that there is. NaN for a cell that is no positive number."""
    found = {squeezed(name): name for name in reversed(rows.column_names)}
    name = next((found[each] for each in names if each in found), None)
    if name is None:
        return np.full(len(rows), math.nan)
    texts = rows.column(name)
    numbers = {text: _positive_number(text) for text in set(texts)}
    return np.fromiter(map(numbers.__getitem__, texts), np.float64)


def _positive_number(text: str) -> float:
    """ffprobe writes a rate as a fraction."""
    numerator, _, denominator = text.partition("/")
    with contextlib.suppress(ValueError, ZeroDivisionError):
        if 0 < (number := float(numerator) / float(denominator or 1)) < math.inf:
            return number
    return math.nan


def probe(
    rows: Rows,
    numbers: list[int],
    facts: NDArray[np.float64],
    describe: Callable[[AVDecoder], Sequence[float]],
    decoder_options: dict[str, Any],
    title: str,
) -> None:
    """Put what `describe` finds in each file into `facts[:, number]` of these rows."""
    if not numbers:
        return
    rows_of_file: dict[object, list[int]] = {}
    for number in numbers:
        file, member, embedded = rows.location(number)
        rows_of_file.setdefault((file, member, embedded and number), []).append(number)

    def probe_file(own_rows: list[int]) -> None:
        try:
            with open_for_facts(rows.location(own_rows[0]), decoder_options) as decoder:
                facts[:, own_rows] = np.array(describe(decoder))[:, None]
        except (AVDecError, OSError) as error:  # drawing the row will report a bad file
            raise_if_of_store(error, rows, own_rows[0], decoder_options)

    thread_count = _PROBES_FOR_EACH_CORE * usable_cores()
    if rows.has_urls():
        thread_count = max(thread_count, _FEWEST_REMOTE_PROBES)
    with (
        ThreadPoolExecutor(thread_count) as pool,
        tqdm(desc=title, total=len(rows_of_file), unit="file") as bar,
    ):
        for block in in_blocks(rows_of_file.values()):
            for _ in pool.map(probe_file, block):
                bar.update()
