"""The MP4s in which this process has found no join, so that opening one again skips the search.

A data set opens a file anew for each sample, and the search reads from every GOP.
"""

from __future__ import annotations

from collections.abc import Hashable

_MOST_FILES = 1 << 16

# Hashes, to save memory. Each operation on a set is atomic.
_checked: set[int] = set()


def has(state: Hashable) -> bool:
    return hash(state) in _checked


def add(state: Hashable) -> None:
    if len(_checked) >= _MOST_FILES:
        forget_all()
    _checked.add(hash(state))


def forget_all() -> None:
    _checked.clear()
